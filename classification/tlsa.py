"""Compares TLSA records with the certificates of a mail server, as a sender does (RFC 7671, RFC 7672 3)."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from scans.probes.certificates import CertificateInfo
from scans.probes.smtp.facts import CertificateDigests, Session
from scans.probes.tls import covers

_TRUST_ANCHOR, _END_ENTITY = 2, 3
_WHOLE, _SHA256, _SHA512 = 0, 1, 2
# SMTP uses only DANE-TA and DANE-EE; the data is whole, or a SHA-256 or SHA-512 digest.
_USABLE = re.compile(r"[23] [01] (0 (?:[0-9a-f]{2})+|1 [0-9a-f]{64}|2 [0-9a-f]{128})")


class Tlsa(NamedTuple):
    usage: int
    selector: int  # 0: the certificate; 1: its key
    matching: int
    data: str

    def matches(self, shown: CertificateDigests) -> bool:
        if self.matching == _SHA512:
            return self.data == (shown.key_sha512 if self.selector else shown.certificate_sha512)
        digest = hashlib.sha256(bytes.fromhex(self.data)).hexdigest() if self.matching == _WHOLE else self.data
        return digest == (shown.key_sha256 if self.selector else shown.certificate_sha256)


def usable_records(values: Iterable[str]) -> list[Tlsa]:
    """Parses the records that a sender uses. Of those with one usage and selector, SHA-512 displaces SHA-256."""
    records = []
    for value in filter(_USABLE.fullmatch, values):
        usage, selector, matching, data = value.split()
        records.append(Tlsa(int(usage), int(selector), int(matching), data))
    stronger = {(record.usage, record.selector) for record in records if record.matching == _SHA512}
    return [each for each in records if each.matching != _SHA256 or (each.usage, each.selector) not in stronger]


def authenticates(records: Sequence[Tlsa], session: Session, names: Sequence[str]) -> bool | None:
    """Says whether one of the records fits the server, or None if the session does not show it."""
    if not session.tls or not session.chain_digests:
        return False if _offers_no_tls(session) else None
    results = [
        record.matches(session.chain_digests[0])  # its names and dates do not matter
        if record.usage == _END_ENTITY
        else _is_anchored(record, session, session.tls.leaf, names)
        for record in records
    ]
    if True in results:
        return True
    return None if None in results or session.for_other_host else False


def _offers_no_tls(session: Session) -> bool:
    return session.starttls is False and not any(line.upper().startswith("STARTTLS") for line in session.extensions)


def _is_anchored(record: Tlsa, session: Session, leaf: CertificateInfo, names: Sequence[str]) -> bool | None:
    if (
        leaf.not_before
        and leaf.not_after
        and not leaf.not_before.timestamp() <= session.at <= leaf.not_after.timestamp()
    ):
        return False
    chained = _leads_to_anchor(record, session.chain_digests)
    if chained is False:
        return False
    if any(covers(leaf.names or [leaf.subject.lower()], name) for name in names):
        return chained
    return None if leaf.name_count > len(leaf.names) else False  # only the first names are stored


def _leads_to_anchor(record: Tlsa, chain: Sequence[CertificateDigests]) -> bool | None:
    for place, shown in enumerate(chain[1:], 1):
        if record.matches(shown):
            if all(below.signed_by_next for below in chain[:place]):
                return True
            return None if len(chain) > 2 else False  # a longer chain may just be out of order
    # An anchor that is published whole need not be sent, and digests cannot show what it has signed.
    return None if record.matching == _WHOLE else False
