"""The notices' templates. They are plain text with $placeholders, so they can reach nothing but what is listed here."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from string import Template
from typing import Any

from django.db import connection
from django.db.models import Q

from abuse.models import Campaign, NoticeSettings, NoticeTemplate
from abuse.parties.languages import ENGLISH
from scans.probes.text import clean

Kind = NoticeTemplate.Kind

_FOLDER = Path(__file__).parent / "data" / "notices"


@dataclass(frozen=True, slots=True)
class MailText:
    subject: str
    body: str
    xarf: str = ""  # a report to attach


_ABUSE = {
    "domain": "shop[.]example",
    "abuse": "phishing",
    "url": "hxxps[://]shop[.]example/login",
    "date": "2030-01-31",
    "registrar": "Example Registrar",
    "reference": "case 17",
}
_ORIGIN = {"origin": "The name seems to have been registered for this purpose."}
_CAMPAIGN = {
    "title": "Security hole in WordPress below 6.4.3",
    "advice": "Update WordPress to version 6.4.3 or later.",
    "lines": "shop.example: wordpress 6.4.2",
    "count": "1",
    "date": "2030-01-31",
    "reference": "C17",
}
# By kind: its placeholders, with the values that a template's preview shows.
EXAMPLES: dict[str, dict[str, str]] = {
    Kind.HACKED: _ABUSE,
    Kind.MALICIOUS: _ABUSE,
    Kind.REGISTRAR: _ABUSE | _ORIGIN,
    Kind.HOSTER: _ABUSE | _ORIGIN | {"address": "192.0.2.1"},
    Kind.REMINDER: _ABUSE | {"notified": "2030-02-01"},
    Kind.FAULT: {
        "domain": "shop.example",
        "fault": "DNSSEC signature about to expire",
        "details": "A signature runs out on 2030-02-02. Sign the zone again.",
        "date": "2030-01-31",
        "registrar": "Example Registrar",
        "reference": "fault 17",
    },
    Kind.CAMPAIGN: _CAMPAIGN,
    Kind.CAMPAIGN_DIGEST: _CAMPAIGN | {"registrar": "Example Registrar"},
    Kind.DIGEST: {
        "registrar": "Example Registrar",
        "count": "1",
        "lines": "shop[.]example: phishing (hacked site), seen on 2030-01-31, case 17",
        "date": "2030-02-04",
    },
}


@cache
def _shipped() -> dict[str, dict[str, dict[str, str]]]:
    """Reads the texts that come with zonewatch: by language, its words and its templates by kind."""
    return {path.stem: tomllib.loads(path.read_text("utf-8")) for path in sorted(_FOLDER.glob("*.toml"))}


def words(language: str) -> dict[str, str]:
    """Returns the words that fill placeholders. They are English for a language that only an admin has added."""
    return _shipped().get(language, _shipped()[ENGLISH])["words"]


def is_shipped(template: NoticeTemplate) -> bool:
    return template.kind in _shipped().get(template.language, ())


def find(kind: str, languages: Sequence[str] = ()) -> NoticeTemplate:
    """Returns the template in the first of these languages that has one, or else the English one."""
    usable = NoticeTemplate.objects.filter(Q(active=True) | Q(language=ENGLISH), kind=kind)
    by_language = {template.language: template for template in usable.filter(language__in=[*languages, ENGLISH])}
    return next(by_language[language] for language in (*languages, ENGLISH) if language in by_language)


def syntax_error(kind: str, text: str) -> str:
    """Says what is wrong with a template's text. Returns "" if it is valid."""
    template = Template(text)
    known = EXAMPLES[kind]
    if not template.is_valid():
        return "A $ must start a placeholder, such as $registrar or ${registrar}. Write $$ for a dollar sign."
    if unknown := [name for name in template.get_identifiers() if name not in known]:
        return f"There is no ${unknown[0]}. This template knows {', '.join(f'${name}' for name in known)}."
    return ""


def render(template: NoticeTemplate, values: Mapping[str, str]) -> MailText:
    values = {name: values[name] for name in EXAMPLES[template.kind]}
    subject = clean(Template(template.subject).safe_substitute(values), 250)
    subject = " ".join(subject.split())
    subject = subject.replace("=?", "= ?")  # a mail program would decode an RFC 2047 encoded word
    body = Template(template.body).safe_substitute(values)
    return MailText(subject, body.replace("\r\n", "\n"))


def install_defaults(**_: Any) -> None:
    """Adds the settings and the default templates after a migration, where they are missing."""
    if Campaign._meta.db_table not in connection.introspection.table_names():  # which came with the last kinds
        return
    NoticeSettings.objects.get_or_create()
    stored = set(NoticeTemplate.objects.values_list("kind", "language"))
    NoticeTemplate.objects.bulk_create(
        NoticeTemplate(kind=kind, language=language, **texts[kind])
        for language, texts in _shipped().items()
        for kind in Kind.values
        if kind in texts and (kind, language) not in stored
    )
