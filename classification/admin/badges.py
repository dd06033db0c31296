"""The few labels that sum a domain up, and their colours."""

from typing import Any, NamedTuple

from core.admin.badges import Badge


class Headline(NamedTuple):
    title: str
    tones: dict[str, str]  # by value


def _tones(good: str, neutral: str, warning: str, error: str) -> dict[str, str]:
    groups = {"good": good, "": neutral, "warning": warning, "error": error}
    return {value: tone for tone, values in groups.items() for value in values.split()}


HEADLINES = {
    "dns.status": Headline("DNS", _tones("ok", "nxdomain", "", "unreachable")),
    "dns.dnssec": Headline("DNSSEC", _tones("secure", "insecure", "", "bogus")),
    "mail.status": Headline("Mail", _tones("ok", "no_mx null_mx", "refused", "unreachable")),
    "web.status": Headline(
        "Web", _tones("ok", "blocked no_address robots_denied deferred", "error forbidden", "unreachable")
    ),
    "tls.status": Headline(
        "TLS", _tones("valid", "none", "incomplete_chain", "expired not_yet_valid self_signed wrong_name untrusted")
    ),
    "content.type": Headline("Page", _tones("content", "parked placeholder challenge", "error", "")),
}


def badge(name: str, value: Any, is_past: bool = False) -> str:
    """Renders a headline's value. One that may no longer hold says so, and has no colour."""
    text = str(value).replace("_", " ")
    if is_past:
        return Badge(f"was {text}").html()
    return Badge(text, HEADLINES[name].tones.get(value, "")).html()
