"""The zonewatch command, kept inside the practice zone of the test that started it."""

import os
import pickle
from pathlib import Path

from crawlerproject import settings
from crawlerproject.cli import main

vars(settings).update(pickle.loads(Path(os.environ["TEST_PRACTICE_SETTINGS"]).read_bytes()))
main()
