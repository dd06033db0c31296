"""What people do about abuse: reports and feeds, cases, notices and hand-overs."""
