"""Finds a domain in free text, such as an audit entry or a bad row of an import."""

import re

from django.db.models import Q

from core.models import AuditEntry
from retention.holding import Subject
from scans.probes.names import BadName, normalise

ERASED = "(erased)"
# A host, with the scheme or mailbox before it and the path after it.
_ADDRESS = re.compile(r"(?:\b\w+://)?(?<![\w.-])(?:[\w.+-]+@)?(?P<host>[\w.-]*\w)(?::\d+)?(?:/[^\s,;'\"]*)?")


def _is_about(subject: Subject, host: str) -> bool:
    # The name may be spelt in Unicode, and what stands before it need not be valid.
    labels = host.split(".")
    depth = subject.domain.name.count(".") + 1
    try:
        name = normalise(".".join(labels[-depth:]))
    except BadName:
        return False
    return subject.owns_host(".".join([*labels[:-depth], name]))


def without_name(subject: Subject, text: str) -> str:
    """Replaces the domain's name, and the hosts, URLs and mail addresses under it."""

    def replace(address: re.Match[str]) -> str:
        if _is_about(subject, address["host"]):
            return ERASED
        head, slash, path = address[0].rpartition("/")
        return f"{head}/{ERASED}" if slash and _is_about(subject, path) else address[0]

    return _ADDRESS.sub(replace, text)


def mentions(subject: Subject, text: str) -> bool:
    return without_name(subject, text) != text


def remove_from_audit_trail(subject: Subject) -> int:
    """Takes the name out of the audit trail, and counts the entries. Who did what, and when, stays."""
    domain = subject.domain
    entries = AuditEntry.objects.filter(Q(detail__icontains=domain.name) | Q(detail__icontains=domain.unicode_name))
    count = 0
    for pk, detail in list(entries.values_list("pk", "detail")):
        if (edited := without_name(subject, detail)) != detail:
            count += AuditEntry.objects.filter(pk=pk).update(detail=edited)
    return count
