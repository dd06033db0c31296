"""Turns a workbook into tab-separated text, in a process of its own.

calamine allocates the whole rectangle around a sheet's cells, and aborts the process if that fails. Two cells in
distant corners are enough to ask for gigabytes.
"""

import subprocess
import sys
from pathlib import Path
from typing import IO

from scans.importers.rows import Unreadable
from scans.probes.text import clean

_SCRIPT = Path(__file__).with_name("workbook_script.py")
_REFUSED = 3  # the script's exit status when it has a message for the user
_SECONDS = 120


def convert(workbook: IO[bytes], into: IO[bytes]) -> None:
    """Writes the sheet that holds the names, one row a line. Both must be real files. Raises Unreadable."""
    command = [sys.executable, "-P", str(_SCRIPT)]
    try:
        child = subprocess.run(command, stdin=workbook, stdout=into, stderr=subprocess.PIPE, timeout=_SECONDS)
    except subprocess.TimeoutExpired:
        raise Unreadable(f"The workbook could not be read in {_SECONDS} seconds. Save it as CSV.") from None
    if child.returncode == _REFUSED:
        raise Unreadable(clean(child.stderr.decode(errors="replace").strip(), 400))
    if child.returncode:
        raise Unreadable("The workbook is damaged, or its cells span too large an area. Save it as CSV.")
