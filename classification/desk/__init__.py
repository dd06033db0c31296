"""The abuse desk: cases, their evidence and verdicts, notices and hand-overs."""
