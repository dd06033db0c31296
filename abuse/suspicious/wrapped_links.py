"""Finds the real address behind a link that a mail filter or a well-known site has wrapped."""

import base64
import re
import string
from urllib.parse import unquote

_MAX_LAYERS = 5
# Only these hosts are unwrapped. On any other, the page that redirects may be the abuse.
_IN_QUERY = re.compile(
    r"https?://(?:[\w-]+\.)*(?:safelinks\.protection\.(?:outlook\.com|office365\.us)|linkprotect\.cudasvc\.com"
    r"|google\.(?:com?\.[a-z]{2}|com|[a-z]{2})(?=/url\?)|l\.(?:facebook|instagram)\.com|trendmicro\.com"
    r"|protect2?\.fireeye\.com|slack-redir\.net|urlsand\.esvalabs\.com)"
    r"/[^?]*\?(?:[^&]*&)*?(?:url|q|u|a)=(?P<target>http[^&]+)",
    re.I,
)
_IN_PATH = re.compile(r"https?://secure-web\.cisco\.com/[^/]+/(?P<target>http.+)", re.I)
_PROOFPOINT = re.compile(r"https?://urldefense(?:\.proofpoint)?\.(?:com|us)/v(?P<version>[123])/(?P<rest>.+)", re.I)
_RUN_LENGTHS = string.ascii_uppercase + string.ascii_lowercase + string.digits + "-_"  # from 2 on
_OPAQUE = re.compile(
    r"(^|\.)(mimecast(protect)?\.com|sendgrid\.net|list-manage\.com|awstrack\.me|mandrillapp\.com"
    r"|protection\.sophos\.com|hubspotlinks\.com)$"
)


def hides_its_target(host: str) -> bool:
    """Is it a wrapper whose links do not say where they lead?"""
    return bool(_OPAQUE.search(host))


def unwrap(url: str) -> str:
    for _ in range(_MAX_LAYERS):
        if match := _IN_QUERY.match(url) or _IN_PATH.match(url):
            url = unquote(match["target"])
        elif (match := _PROOFPOINT.match(url)) and (target := _proofpoint(match["version"], match["rest"])):
            url = target
        else:
            break
    return url


def _proofpoint(version: str, rest: str) -> str:
    if version != "3":
        found = re.search(r"[?&]u=([^&]+)", rest)
        target = found[1] if found else ""
        return unquote(target.replace("-", "%").replace("_", "/") if version == "2" else target)
    if not (found := re.match(r"__(.+?)__;([\w-]*)", rest, re.ASCII)):
        return ""
    # Each star stands for characters that are listed after the URL.
    try:
        taken_out = iter(base64.urlsafe_b64decode(found[2] + "==").decode())
    except ValueError:
        return ""

    def put_back(stars: re.Match[str]) -> str:
        length = _RUN_LENGTHS.index(stars[1]) + 2 if stars[1] else 1
        return "".join(next(taken_out, "") for _ in range(length))

    target = re.sub(r"\*(?:\*([A-Za-z0-9_-]))?", put_back, found[1])
    return re.sub(r"^(https?:/)(?!/)", r"\1/", target)
