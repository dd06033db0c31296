"""Recognises the script libraries that a page loads, by the rules in data/components.toml."""

import re
from collections import defaultdict
from functools import cache
from typing import NamedTuple
from urllib.parse import unquote

from packaging.version import Version

from classification.datafiles import rules
from classification.pages.outline import Outline

MAX_URLS = 200
_MAX_URL = 500  # characters
_ORIGIN = re.compile(r"^(?:https?:)?//[^/]*")
# A release has a dot, and small numbers. A date, a timestamp or a hash is only there to get past caches.
RELEASE = r"[0-9]{1,3}(?:\.[0-9]{1,3}){1,3}"
_IN_QUERY = re.compile(rf"(?:^|[&;])(?:ver|v|version)=v?({RELEASE})(?:&|$)")
_IN_FILE_NAME = re.compile(rf"[-._]v?({RELEASE})(?=[-.])")
_ENDING = re.compile(r"(?:[-.]min)?\.js$")
# Here the CMS gives a library's own version in the query. Themes and plug-ins often give theirs instead.
_SHIPPED_WITH_CMS = re.compile(r"/wp-includes/js/|/core/assets/vendor/|/misc/(?:ui/)?jquery")
_JQUERY_UI_OF_WORDPRESS = "/wp-includes/js/jquery/ui/"


class FileUrl(NamedTuple):
    path: str  # in lower case, with a slash at its start
    query_version: str | None

    @classmethod
    def of(cls, url: str) -> "FileUrl":
        address, _, query = url[:_MAX_URL].lower().partition("#")[0].partition("?")
        version = _IN_QUERY.search(query)
        return cls("/" + unquote(_ORIGIN.sub("", address)).lstrip("/"), version[1] if version else None)

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


@cache
def _file_names() -> re.Pattern[str]:
    """Builds one pattern with a group for each library, in their order."""
    return re.compile("|".join(f"({rule['file']})" for rule in rules("components")["libraries"].values()))


def library_of(file: FileUrl) -> str | None:
    if not file.name.endswith(".js"):
        return None
    if _JQUERY_UI_OF_WORDPRESS in file.path and file.name.startswith("core."):
        return "jquery-ui"
    match = _file_names().fullmatch(_ENDING.sub("", _IN_FILE_NAME.sub("", file.name)))
    if not match or not match.lastindex:
        return None
    names: list[str] = list(rules("components")["libraries"])
    return names[match.lastindex - 1]


def _version(library: str, file: FileUrl, cms_version: str | None) -> str | None:
    if match := _IN_FILE_NAME.search(file.name):
        return match[1]
    folder = rules("components")["libraries"][library].get("folder", library)
    # With fewer numbers, a CDN serves the latest release of that series.
    if match := re.search(rf"/(?:{folder})[-@/]v?([0-9]{{1,3}}(?:\.[0-9]{{1,3}}){{2,3}})(?:-dist)?/", file.path):
        return match[1]
    if _SHIPPED_WITH_CMS.search(file.path) and file.query_version != cms_version:
        return file.query_version
    return None


def libraries(outline: Outline, cms_version: str | None) -> dict[str, str | None]:
    """Gives the libraries with their versions, whichever host serves them. Of two copies, the older one counts."""
    found: dict[str, list[str | None]] = defaultdict(list)
    for file in map(FileUrl.of, outline.script_urls[:MAX_URLS]):
        if library := library_of(file):
            found[library].append(_version(library, file, cms_version))
    return {name: min(filter(None, versions), key=Version, default=None) for name, versions in found.items()}
