"""Finds out whether this host can render, without starting a browser."""

import shutil
from importlib.util import find_spec

from scans.probes.render import no_sockets

OFF = "off"
# The headless shell is the same engine without a user interface, and takes less CPU time.
_PROGRAMS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
_LIBRARIES = ("playwright", "PIL", "psutil")


class NoBrowser(Exception):
    """This host cannot render. The message says what is missing."""


def find_chromium(setting: str) -> str:
    """Gives the path of the program that ZONEWATCH_CHROMIUM names, or of one on the PATH. Raises NoBrowser."""
    if setting.lower() == OFF:
        raise NoBrowser("ZONEWATCH_CHROMIUM is off")
    if not no_sockets.is_supported():
        raise NoBrowser("the browser can be kept off the network only under Linux on x86-64 or ARM64")
    path = next(filter(None, map(shutil.which, [setting] if setting else _PROGRAMS)), None)
    missing = []
    if not path and setting:
        missing.append(f"ZONEWATCH_CHROMIUM names {setting}, which is not a program")
    elif not path:
        missing.append("Chromium is not installed (on Debian: apt install chromium)")
    if not all(map(find_spec, _LIBRARIES)):
        missing.append("the extra is not installed (pip install 'zonewatch[render]')")
    if missing or not path:
        raise NoBrowser(", and ".join(missing))
    return path
