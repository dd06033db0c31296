import re
from dataclasses import dataclass
from functools import cache, lru_cache

from classification.classifiers.mail_status import greetings
from classification.datafiles import rules
from classification.registry import classifier
from classification.results import label
from scans.probes.smtp.facts import Session, SmtpFacts

_VERSION = r"(?P<version>\d+(?:\.\d+){0,4}[a-z]?\d?)"
_HOST_NAME = re.compile(r"^[\w-]+(?:\.[\w-]+)+\.?(?=\s|$)")
_TEXT_READ = 1000


@dataclass(frozen=True)
class MailSoftware:
    product: str | None = label("mail.software", "Mail software")
    version: str | None = label("mail.software_version", "Mail software version", facet=False)


@cache
def _patterns() -> list[tuple[str, re.Pattern[str]]]:
    return [
        (product, re.compile(pattern.replace("VERSION", _VERSION), re.I))
        for product, patterns in rules("mail_software")["banner"].items()
        for pattern in patterns
    ]


@lru_cache(maxsize=4096)
def from_banner(banner: str) -> MailSoftware:
    text = _HOST_NAME.sub("", banner[:_TEXT_READ])  # exim.example.org need not run Exim
    for product, pattern in _patterns():
        if match := pattern.search(text):
            return MailSoftware(product, match.groupdict().get("version"))
    return MailSoftware()


def _identify(session: Session) -> MailSoftware:
    if (named := from_banner(" ".join(session.banner))).product:
        return named
    offered = {line.partition(" ")[0].upper() for line in session.extensions}
    private_extensions = rules("mail_software")["extensions"]
    return MailSoftware(
        next((product for product, own in private_extensions.items() if offered.intersection(own)), None)
    )


@classifier("mail_software", version=1)
def classify(smtp: SmtpFacts) -> MailSoftware:
    """The product that the most preferred working server names in its banner, or shows by a private extension."""
    _, session = greetings(smtp)[0]
    return _identify(session)
