"""Finds where a page's inline scripts send its visitors without being asked."""

import re
from collections.abc import Iterator

from classification.pages.outline import Outline, host_of
from scans.probes.names import owner_of

_GOES_TO = r"\blocation(?:\.href|\[.href.\])?\s*(?:=|\.(?:replace|assign)\s*\()\s*"
_TO_URL = re.compile(_GOES_TO + r"""["'`]((?:https?:)?//[^"'`\s]{1,300})["'`]""")
_TO_ENCODED_URL = re.compile(_GOES_TO + r"(?:window\.)?(?:atob|String\.fromCharCode)\s*\(")
_WAITS_FOR_VISITOR = re.compile(r"click|submit|change", re.I)
_NAMED_FUNCTION = re.compile(r"\bfunction\s+([\w$]{1,60})\s*\(")
_LEAD = 200  # characters before a redirect that say what sets it off
_SMALL = 2000  # characters of a script


def _unprompted(pattern: re.Pattern[str], code: str) -> Iterator[re.Match[str]]:
    for match in pattern.finditer(code):
        if not _WAITS_FOR_VISITOR.search(code, max(0, match.start() - _LEAD), match.start()):
            yield match


def script_targets(code: str) -> list[str]:
    """Lists the URLs that a script goes to, other than on a click."""
    return [match[1] for match in _unprompted(_TO_URL, code)]


def _only_declares(script: str) -> bool:
    """Does it start with a function that it never uses itself, as one for a button does?"""
    declared = _NAMED_FUNCTION.match(script.lstrip())
    return declared is not None and re.findall(r"[\w$]+", script).count(declared[1]) == 1


def may_leave_site(outline: Outline, url: str) -> bool:
    """Has the page a small script that goes to another site, or to an address that it has encoded?"""
    own = owner_of(host_of(url))
    for script in outline.inline_scripts:
        if len(script) > _SMALL or "location" not in script or _only_declares(script):
            continue
        hosts = filter(None, map(host_of, script_targets(script)))
        if any(owner_of(host) != own for host in hosts) or any(_unprompted(_TO_ENCODED_URL, script)):
            return True
    return False
