"""Reads the lines of hosts files, adblock lists, and the blocklists of dnsmasq, Unbound and response policy zones."""

import re
from collections.abc import Iterator

from scans.probes.names import is_address

_OWN_NAMES = re.compile(r"localhost(\.localdomain)?|local|broadcasthost|ip6-\w+|localhost[46](\.localdomain[46])?")
_NO_RULE = re.compile(
    r"[!;]|\[(adblock|ublock|adguard)|\$(ttl|origin)\b|server:$"  # comments and headers
    r"|[^/\s]*#[@?$%]{0,2}#\S"  # hides a part of a page
    r"|/[^/].*/(\$.*)?$|/?[^/\s$]*\$(\S*,)?(domain|from)="  # a pattern, on the sites that it names
    r"|(\S+\s+){0,3}(?-i:SOA|NS)\s",
    re.I,
)
_DNSMASQ = re.compile(r"(?:address|local|server)=/(.+)/([^/]*)$")
_UNBOUND = re.compile(r'local-(?:zone|data):\s*"?([^\s"]+)"?\s*(.*)')
_POLICY_RECORD = re.compile(r"(\S+)\s+(?:\d+\s+)?(?:IN\s+)?(?:CNAME|A|AAAA)\s+(\S+)")
_NOT_BLOCKING = re.compile(r"(^|,)(removeparam|removeheader|csp|permissions|replace|cookie|redirect-rule)\b")


def blocked_names(line: str) -> list[str] | None:
    """Returns the names that a line blocks, which may be none. Returns None if it is not a line of a blocklist."""
    if _NO_RULE.match(line):
        return []
    words = line.partition("#")[0].split()
    if len(words) > 1 and is_address(words[0].partition("%")[0]):  # a hosts file; the address is a sink
        return [word for word in words[1:] if not _OWN_NAMES.fullmatch(word.lower()) and not is_address(word)]
    if match := _DNSMASQ.match(line):
        is_forwarded = line.startswith("server") and match[2]
        return [] if is_forwarded else [name.lstrip(".") for name in match[1].split("/")]
    if match := _UNBOUND.match(line) or _POLICY_RECORD.match(line):
        return [] if "transparent" in match[2] or "passthru" in match[2] else [match[1]]
    return None


class AdblockRules:
    """Collects a list's rules, since a later line may take one back."""

    def __init__(self) -> None:
        self._blocked: dict[str, int] = {}  # with the line's number
        self._allowed: set[str] = set()

    def add(self, number: int, line: str) -> bool:
        """Takes the line if it is a rule, and says whether it was."""
        if not line.startswith(("||", "@@", "|http")):
            return False
        pattern, _, options = line.split()[0].partition("$")
        place = pattern.lstrip("@|").removeprefix("*.").rstrip("^|*").replace("^", "/")
        host, _, path = place.partition("/")
        if "*" in path and "://" not in place:
            place = host
        if "badfilter" in options or (line.startswith("@@") and options in ("", "important", "document", "all")):
            self._allowed.add(place)
        elif not line.startswith("@@") and not _NOT_BLOCKING.search(options):
            self._blocked.setdefault(place, number)
        return True

    def __iter__(self) -> Iterator[tuple[int, str]]:
        return ((number, place) for place, number in self._blocked.items() if place not in self._allowed)
