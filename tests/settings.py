"""The real settings, pointed at a scratch folder and away from the machine's resolver."""

import atexit
import os
import shutil
import tempfile

for _name in [name for name in os.environ if name.startswith("ZONEWATCH_")]:
    del os.environ[_name]
_home = tempfile.mkdtemp(prefix="zonewatch-test-")
_owner = os.getpid()
atexit.register(lambda: shutil.rmtree(_home, ignore_errors=True) if os.getpid() == _owner else None)
os.environ |= {"ZONEWATCH_HOME": _home, "ZONEWATCH_RESOLVERS": "127.0.0.1:9", "ZONEWATCH_TIMEOUT": "2"}
os.environ |= {"ZONEWATCH_DELAY": "0", "ZONEWATCH_ADDRESS_RATE": "0", "ZONEWATCH_GREETING_TIMEOUT": "2"}
os.environ["ZONEWATCH_CHROMIUM"] = "off"  # the tests of rendering turn it on
if "TEST_DATABASE_URL" in os.environ:  # set by tests.support.servers
    os.environ["ZONEWATCH_DATABASE_URL"] = os.environ["TEST_DATABASE_URL"]

from crawlerproject.settings import *  # noqa: E402, F403
from crawlerproject.settings import DATABASES  # noqa: E402

if "TEST_DATABASE_URL" not in os.environ:
    DATABASES["default"]["TEST"] = {"NAME": f"{_home}/test.sqlite3"}  # a file, so that threads share it
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
