"""Fills the store through the functions that scans use, and searches it as an auditor would."""

import hashlib
import zlib
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ed25519
from django.utils import timezone

from classification import profiles
from classification.runner import Result
from scans import observations, warc
from scans.models import Capture, Domain, Observation, Zone
from scans.observations import NewObservation
from scans.probes.contract import Document

START = datetime(2030, 1, 7, 9, 30, tzinfo=UTC)
KINDS = ("dns", "smtp", "web", "content")


def domain(name):
    zone = Zone.objects.get_or_create(name=name.partition(".")[2])[0]
    return Domain.objects.get_or_create(name=name, defaults={"zone": zone, "contact": f"holder@{name}"})[0]


def ago(**span):
    return timezone.now() - timedelta(**span)


def marker(owner):
    return f"secret-of-{owner.name.replace('.', '-')}"


def page(owner, at, url=None, body=None):
    body = body or f"<title>{marker(owner)}</title>".encode()
    document = Document(
        url or f"https://{owner.name}/", 200, (("Content-Type", "text/html"),), body, "", at.timestamp()
    )
    return warc.DomainDocument(owner.pk, owner.name, document)


def observe(owners, at, kinds=KINDS):
    rows = [NewObservation(owner.pk, at, kind, {"of": f"facts-{owner.name}"}) for owner in owners for kind in kinds]
    observations.prepare_partitions(rows)
    observations.store_observations(rows)


def label(owner, at, title, final_url=None, kinds=KINDS):
    results = {"web_status": Result(1, "done", labels={"web.status": "ok"})}
    owners = profiles.label_owners()
    results.setdefault(owners["web.final_url"][0], Result(1, "done")).labels["web.final_url"] = (
        final_url or f"https://{owner.name}/"
    )
    if title:
        results["web_title"] = Result(1, "done", labels={"web.title": title})
    profiles.save({owner.pk: profiles.merge(profiles.load([owner.pk]).get(owner.pk), results, at, kinds)})


def scan(owners, at):
    """One task's work: its pages share a WARC file."""
    observe(owners, at, (*KINDS, Observation.LABELS))
    warc.index(warc.write_file([page(owner, at) for owner in owners]))
    for owner in owners:
        label(owner, at, marker(owner))


def certificate(*names):
    key, subject = ed25519.Ed25519PrivateKey.generate(), x509.Name([])
    builder = x509.CertificateBuilder(subject, subject, key.public_key(), 1, START, START)
    builder = builder.add_extension(x509.SubjectAlternativeName(list(map(x509.DNSName, names))), True)
    der = builder.sign(key, None).public_bytes(serialization.Encoding.DER)
    observations.store_certificates({(sha256 := hashlib.sha256(der).hexdigest()): der})
    return sha256


def pages_of(owner):
    return [warc.read_capture(each).body for each in Capture.objects.filter(domain=owner).order_by("pk")]


def assert_index_is_sound():
    for capture in Capture.objects.all():
        assert warc.read_capture(capture).body


def _inflated(content):
    """Whatever can be unpacked from any gzip member, whole or cut short, wherever it starts."""
    at = -1
    while (at := content.find(b"\x1f\x8b\x08", at + 1)) >= 0:
        try:
            yield zlib.decompressobj(31).decompress(content[at:])
        except zlib.error:
            continue


def files_holding(text, *folders):
    found = []
    for path in (path for folder in folders for path in Path(folder).rglob("*") if path.is_file()):
        if not path.name.endswith("-shm"):  # only page numbers; closing it here would drop SQLite's locks
            content = path.read_bytes()
            found += [path.name] if any(text.encode() in each for each in (content, *_inflated(content))) else []
    return found
