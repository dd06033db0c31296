"""robots.txt, as RFC 9309 reads it."""

import codecs
import re
from functools import lru_cache

from protego import Protego

TOKEN = "zonewatch"
MAX_BYTES = 512 * 1024  # the RFC asks for at least 500 KiB

_LINE = re.compile(
    rb"[ \t]*(user[ -]?agent|allow|dis+al+[oa]w|diasllow|crawl[ -]delay)(?:[ \t]*:|[ \t])[ \t]*([^#]*)", re.I
)
_PRODUCT = re.compile(rb"\*(?!\S)|[a-zA-Z_-]*")
_NOT_ASCII = re.compile(rb"[^ -~]")


def our_rules(body: bytes, truncated: bool = False, token: str = TOKEN) -> str:
    """Gives the lines of a file that bind us, which are all that a scan carries from one round to the next.

    Groups are chosen here because Protego takes `zone` for our token and `zonewatch/1.0` for someone else's.
    """
    for length in (3, 2, 1):  # servers cut byte order marks short too
        if body.startswith(codecs.BOM_UTF8[:length]):
            body = body[length:]
            break
    lines = body.splitlines()
    if truncated and not body.endswith((b"\r", b"\n")):
        del lines[-1:]  # half a rule says something else
    ours = token.lower().encode()
    groups: dict[bytes, list[bytes]] = {}
    agents: set[bytes] = set()
    in_rules = False
    for match in filter(None, map(_LINE.match, lines)):
        name, value = match[1].lower(), match[2].strip()
        if name.startswith(b"user"):
            if in_rules:
                agents, in_rules = set(), False
            if (product := _PRODUCT.match(value)) and (agent := product[0].lower()) in (ours, b"*"):
                agents.add(agent)
                groups.setdefault(agent, [])
        else:
            in_rules = True
            for agent in agents if value else ():
                groups[agent].append(name + b": " + _NOT_ASCII.sub(lambda byte: b"%%%02X" % byte[0][0], value))
    return b"\n".join(groups.get(ours, groups.get(b"*", []))).decode()


def _parse(rules: str) -> Protego:
    return Protego.parse(f"user-agent: *\n{rules}")


# Many sites have the same few lines. The parsed form of a large file takes megabytes.
_parse_small, _parse_large = lru_cache(maxsize=512)(_parse), lru_cache(maxsize=4)(_parse)


def _parsed(rules: str) -> Protego:
    return _parse_small(rules) if len(rules) < 4096 else _parse_large(rules)


def allows(rules: str, url: str) -> bool:
    return not rules or _parsed(rules).can_fetch(url, TOKEN)


def crawl_delay(rules: str) -> float | None:
    """Gives the Crawl-delay: the longest, if the groups that bind us name several."""
    lines = {line for line in rules.splitlines() if line.startswith("crawl")}
    delays = (_parsed(line).crawl_delay(TOKEN) for line in lines)
    return max((delay for delay in delays if delay is not None), default=None)
