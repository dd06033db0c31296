"""The released program, taken from git, as a baseline."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.testnet import ROOT

RELEASE = "36b88f2"
_DROPPED_PACKAGES = ["turbohtml==1.16.5"]  # which the release needs, and today's lock files do not hold


@contextmanager
def released_source() -> Iterator[Path]:
    """Yields a folder to put on PYTHONPATH. It is compiled, as an installed program is."""
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout
        subprocess.run(["tar", "-x", "-C", folder, "--exclude", "tests"], input=archive, check=True)
        install = [sys.executable, "-m", "pip", "install", "-qq", "--no-deps", "--target", folder]
        subprocess.run([*install, *_DROPPED_PACKAGES], check=True)
        subprocess.run([sys.executable, "-m", "compileall", "-qq", folder], check=True)
        yield Path(folder)
