"""The notices' templates. They are plain text with $placeholders, so they can reach nothing but what is listed here."""

from collections.abc import Mapping
from dataclasses import dataclass
from string import Template
from typing import Any

from django.db import connection

from abuse.models import NoticeSettings, NoticeTemplate
from scans.probes.text import clean

Kind = NoticeTemplate.Kind


@dataclass(frozen=True, slots=True)
class MailText:
    subject: str
    body: str


_ABUSE = {
    "domain": "shop[.]example",
    "abuse": "phishing",
    "url": "hxxps[://]shop[.]example/login",
    "date": "2030-01-31",
    "registrar": "Example Registrar",
    "reference": "case 17",
}
# By kind: its placeholders, with the values that a template's preview shows.
EXAMPLES: dict[str, dict[str, str]] = {
    Kind.HACKED: _ABUSE,
    Kind.MALICIOUS: _ABUSE,
    Kind.FAULT: {
        "domain": "shop.example",
        "fault": "DNSSEC signature about to expire",
        "details": "A signature runs out on 2030-02-02. Sign the zone again.",
        "date": "2030-01-31",
        "registrar": "Example Registrar",
        "reference": "fault 17",
    },
    Kind.DIGEST: {
        "registrar": "Example Registrar",
        "count": "1",
        "lines": "shop[.]example: phishing (hacked site), seen on 2030-01-31, case 17",
        "date": "2030-02-04",
    },
}

DEFAULTS = {
    Kind.HACKED: MailText(
        "Your site $domain may have been broken into",
        """Hello,

We run the registry of your domain name, $domain. On $date we found that it was being used for $abuse:

    $url

We wrote the address this way so that nobody opens it by accident. Usually this means that someone has broken into a site without its owner knowing. We are writing so that you can put it right:

1. Ask whoever hosts or builds your site to remove what does not belong there.
2. Update the site's software, its plug-ins and its themes.
3. Change the passwords of the site, the hosting account and the domain, and remove accounts that you do not know.

Your registrar ($registrar) can help too. If you have questions, or think that we are mistaken, reply to this message and mention $reference. We will never ask for a password or a payment.
""",  # noqa: E501
    ),
    Kind.MALICIOUS: MailText(
        "Abuse of the domain name $domain",
        """Hello,

We run the registry of the domain name $domain, for which you are the contact. On $date we found that it was being used for $abuse:

    $url

Please end this use. If you did not register this name, or think that we are mistaken, reply to this message and mention $reference. Your registrar is $registrar.
""",  # noqa: E501
    ),
    Kind.FAULT: MailText(
        "$domain: $fault",
        """Hello,

We run the registry of your domain name, $domain. On $date our routine check found a fault that may keep people from reaching it:

$details

Whoever runs your name servers or your site can fix this, and your registrar ($registrar) can tell you who that is. If you have questions, reply to this message and mention $reference. We will never ask for a password or a payment.
""",  # noqa: E501
    ),
    Kind.DIGEST: MailText(
        "Abuse and faults among the domains of $registrar: $count new",
        """Hello,

Since our last digest we have confirmed or found the following among the domain names that $registrar manages. The holders of hacked sites are victims, and need help rather than suspension.

$lines
""",  # noqa: E501
    ),
}


def syntax_error(kind: str, text: str) -> str:
    """Says what is wrong with a template's text. Returns "" if it is valid."""
    template = Template(text)
    known = EXAMPLES[kind]
    if not template.is_valid():
        return "A $ must start a placeholder, such as $registrar or ${registrar}. Write $$ for a dollar sign."
    if unknown := [name for name in template.get_identifiers() if name not in known]:
        return f"There is no ${unknown[0]}. This template knows {', '.join(f'${name}' for name in known)}."
    return ""


def render(kind: str, values: Mapping[str, str]) -> MailText:
    """Fills in the stored template of this kind."""
    template = NoticeTemplate.objects.get(kind=kind)
    subject = clean(Template(template.subject).safe_substitute(values), 250)
    subject = " ".join(subject.split())
    subject = subject.replace("=?", "= ?")  # a mail program would decode an RFC 2047 encoded word
    body = Template(template.body).safe_substitute(values)
    return MailText(subject, body.replace("\r\n", "\n"))


def install_defaults(**_: Any) -> None:
    """Adds the settings and the default templates after a migration, where they are missing."""
    if NoticeTemplate._meta.db_table in connection.introspection.table_names():
        NoticeSettings.objects.get_or_create()
        for kind, text in DEFAULTS.items():
            NoticeTemplate.objects.get_or_create(kind=kind, defaults={"subject": text.subject, "body": text.body})
