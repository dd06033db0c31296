"""Stops the reading of a file that is nearly all bad rows, which could otherwise take minutes."""

from scans.importers.rows import OnBadRow, Unreadable

MAX_AT_START = 1000
MAX_BAD = 100_000  # more are allowed while one row in eleven is good
_BAD_PER_GOOD = 10


class BadRowLimit:
    """Counts bad rows and passes them on. The reader adds its good rows to `good`."""

    def __init__(self, on_bad_row: OnBadRow) -> None:
        self.good = 0
        self.first = ""  # the first bad row, as a clause for a message
        self._bad = 0
        self._on_bad_row = on_bad_row

    def bad_row(self, line: int, cause: str) -> None:
        self._bad += 1
        self.first = self.first or f" (line {line}: {cause})"
        if self._bad > MAX_AT_START and not self.good:
            raise Unreadable(f"Its first {MAX_AT_START:,} rows are all bad{self.first}.")
        if self._bad > max(MAX_BAD, self.good * _BAD_PER_GOOD):
            raise Unreadable(f"It has over {MAX_BAD:,} bad rows, and few good ones{self.first}.")
        self._on_bad_row(line, cause)
