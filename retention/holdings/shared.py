"""What several domains have in common: certificates, and the measurements that are made once per cycle."""

import ssl
from collections.abc import Iterator
from datetime import datetime, timedelta

from cryptography import x509
from django.db.models import Q

from retention.holdings import Attachment, Rows, Subject, register
from retention.rows import holds_bytes
from scans.host_keys import UNREADABLE, at_or_under, host_key, keys_above
from scans.models import Certificate, CertificateName, Observation, SharedMeasurement


def _is_for(subject: Subject, der: bytes) -> bool:
    try:
        certificate = x509.load_der_x509_certificate(der)
        names = [str(each.value) for each in certificate.subject.get_attributes_for_oid(x509.NameOID.COMMON_NAME)]
        for extension in certificate.extensions:
            if isinstance(extension.value, x509.SubjectAlternativeName):
                names += extension.value.get_values_for_type(x509.DNSName)
    except (ValueError, TypeError, KeyError, x509.InvalidVersion, x509.DuplicateExtension):
        return True  # it cannot be read, and the name is in it
    return any(map(subject.owns_host, names))


def _certificates_for(subject: Subject) -> Q:
    name = subject.domain.name
    is_near = at_or_under("host_key", name) | Q(host_key__in=[UNREADABLE, *keys_above(host_key(name))])
    named = Certificate.objects.filter(pk__in=CertificateName.objects.filter(is_near).values("certificate"))
    candidates = named.filter(holds_bytes("der", name)).values_list("pk", "der")
    return Q(pk__in=[sha256 for sha256, der in candidates.iterator() if _is_for(subject, bytes(der))])


class Certificates(Rows):
    def erase_late_arrivals(self, subject: Subject, start: datetime, end: datetime) -> int:
        if Observation.objects.filter(domain__in=subject.ids).exists():  # it has been scanned again
            return 0
        return super().erase_late_arrivals(subject, end, end)

    def download(self, subject: Subject, cutoff: datetime) -> Iterator[Attachment]:
        for each in self.about(subject).filter(collected_at__gte=cutoff):
            yield Attachment(f"certificates/{each.sha256}.pem", ssl.DER_cert_to_PEM_cert(bytes(each.der)).encode())


def _measurements_of(subject: Subject) -> Q:
    # Whoever else needs one of these measures it again.
    return at_or_under("host_key", subject.domain.name)


class SharedMeasurements(Rows):
    def download(self, subject: Subject, cutoff: datetime) -> list[Attachment]:
        return []  # working copies of what the observations and stored pages hold

    def erase_late_arrivals(self, subject: Subject, start: datetime, end: datetime) -> int:
        return sum(self.erase(subject))


_certificates = Certificates(Certificate, "web", domain=_certificates_for)
_certificates.models = (Certificate, CertificateName)
register(_certificates)
# The purge is hourly, so none of them gets a day old.
register(
    SharedMeasurements(SharedMeasurement, "content", domain=_measurements_of, keep=timedelta(hours=22), position=20)
)
