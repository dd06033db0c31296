"""Lists what has changed between the scan in a case's evidence and a later one."""

from collections.abc import Iterator
from dataclasses import dataclass

from abuse.page_index import FAVICON, FINGERPRINT, same_page
from abuse.snapshots import COMPARED_LABELS, ScanSnapshot
from classification.registry import label_specs


@dataclass(frozen=True, slots=True)
class Difference:
    title: str
    then: str
    now: str


def between(then: ScanSnapshot, now: ScanSnapshot) -> list[Difference]:
    """Compares two snapshots, in those parts that both scans could tell."""
    comparisons = (_main_page, _labels, _reported_pages, _dns, _certificate)
    return [difference for compare in comparisons for difference in compare(then, now)]


def _main_page(then: ScanSnapshot, now: ScanSnapshot) -> Iterator[Difference]:
    old = then.labels.get(FINGERPRINT)
    new = now.labels.get(FINGERPRINT)
    if old and new and not same_page(old, new):
        yield Difference("Main page", "as previewed", "a different page")


def _labels(then: ScanSnapshot, now: ScanSnapshot) -> Iterator[Difference]:
    specs = label_specs()
    for label in (*COMPARED_LABELS, FAVICON):
        old = then.labels.get(label)
        new = now.labels.get(label)
        if old is not None and new is not None and old != new:
            title = specs[label].title if label in specs else label
            yield Difference(title, str(old), str(new))


def _reported_pages(then: ScanSnapshot, now: ScanSnapshot) -> Iterator[Difference]:
    for chain in then.reported:
        later_chain = now.chain_from(chain.start_url)
        old = chain.final_status
        new = later_chain.final_status if later_chain else None
        if old and new and old != new:
            yield Difference("Reported page", f"status {old}", f"status {new}")


def _dns(then: ScanSnapshot, now: ScanSnapshot) -> Iterator[Difference]:
    for title, old in (then.dns or {}).items():
        new = (now.dns or {}).get(title)
        if old is not None and new is not None and old != new:
            yield Difference(title, ", ".join(old) or "none", ", ".join(new) or "none")


def _certificate(then: ScanSnapshot, now: ScanSnapshot) -> Iterator[Difference]:
    was_scanned = then.main is not None and then.main.end != "pending"
    replies_now = now.main is not None and now.main.end == "reply"
    if was_scanned and replies_now and then.certificate != now.certificate:
        yield Difference("Certificate", _describe_certificate(then), _describe_certificate(now))


def _describe_certificate(snapshot: ScanSnapshot) -> str:
    leaf = snapshot.tls.leaf if snapshot.tls else None
    if not leaf:
        return "none"
    return f"{snapshot.certificate[:12]}… by {leaf.issuer_organisation or leaf.issuer}"
