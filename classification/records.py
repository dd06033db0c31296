"""The record: all that is known of a domain now, as `show`, `scan --json` and the API give it."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import msgspec

from classification import profiles, risk
from classification.opt_outs import opted_out_types
from classification.profiles import Current
from classification.reported_urls import PublicView, public_labels
from scans.models import Domain
from scans.observations import StoredObservation, read_observations
from scans.scan_types import ScanType, scan_types

Record = dict[str, Any]


def records(domains: Sequence[Domain], *, hide_reported: bool = False, with_restricted: bool = False) -> list[Record]:
    """Builds each domain's record. Its measurements are msgspec.Raw: encode it with `bulk.to_json`, or decode those.

    `with_restricted` gives all the reasons for registration risk, and is for those who may see contacts.
    """
    current = profiles.load([domain.pk for domain in domains])
    stored = read_observations(
        [(domain_id, at, kind) for domain_id, each in current.items() for kind, at in each.sources.observed.items()]
    )
    opted_out = opted_out_types(domains, current)
    if hide_reported:
        _hide_reported_urls(stored)
    found = [_record(domain, current.get(domain.pk), stored[domain.pk], opted_out[domain.pk]) for domain in domains]
    risks = risk.latest_labels(domains, with_restricted=with_restricted)
    for domain, record in zip(domains, found, strict=True):
        record["labels"] = dict(sorted((record["labels"] | risks.get(domain.pk, {})).items()))
    return [each | {"labels": public_labels(each["labels"])} for each in found] if hide_reported else found


def _hide_reported_urls(stored: dict[int, dict[str, StoredObservation]]) -> None:
    view = PublicView(list(stored))
    for domain_id, by_kind in stored.items():
        for kind, each in by_kind.items():
            by_kind[kind] = each._replace(data=view.measurements(domain_id, kind, each.data))


def _outcome(scan_type: ScanType, stored: StoredObservation) -> dict[str, Any]:
    if stored.failure:
        return {"status": "failed", "reason": stored.failure}
    if scan_type.came_to_nothing and (nothing := scan_type.came_to_nothing(scan_type.decode(stored.data))):
        status, reason = nothing
        return {"status": status, "reason": reason}
    return {"status": "done"}


def _record(
    domain: Domain, current: Current | None, stored: dict[str, StoredObservation], opted_out: Sequence[str]
) -> Record:
    scans: dict[str, Any] = {}
    for kind, scan_type in scan_types().items():
        if current and kind in stored:
            scans[kind] = _outcome(scan_type, stored[kind]) | {"at": current.sources.observed[kind]}
        else:
            scans[kind] = {"status": "not_scanned"}
        if kind in opted_out:  # what was measured before that stays, with its time
            scans[kind] = {"status": "opted_out"} | {key: at for key, at in scans[kind].items() if key == "at"}
    findings = current.findings if current else []
    return {
        "domain": domain.name,
        "unicode": domain.unicode_name,
        "scanned_at": current.scanned_at if current else None,
        "labels": current.labels if current else {},
        "findings": [{"code": each.code, "severity": each.severity, "message": each.message} for each in findings],
        "unconfirmed": bool(current and current.unconfirmed),
        "scans": scans,
        "classifiers": _classifiers(current) if current else {},
        **{kind: msgspec.Raw(stored[kind].data) if kind in stored else None for kind in scans},
    }


def _classifiers(current: Current) -> dict[str, dict[str, Any]]:
    """Describes each classifier's last run. Values from an earlier scan than the latest are named as kept."""
    found: dict[str, dict[str, Any]] = {}
    outdated = profiles.outdated(current)
    for name, (version, at) in current.sources.results.items():
        found[name] = {"status": "done", "version": version, "at": datetime.fromtimestamp(at, UTC)}
        if name in outdated or profiles.is_kept(current, name):
            found[name] |= profiles.kept_values(current, name)
        if name in outdated:
            found[name]["outdated"] = True
    for name, (status, reason) in current.sources.notes.items():
        found[name] = found.get(name, {}) | {"status": status, "reason": reason}
    return found
