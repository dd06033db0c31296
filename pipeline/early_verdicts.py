"""Keeps what the page classifiers made of a scan before its assets, so that its pages are not parsed and judged twice.

Classifiers are pure functions. If all that has changed since is that the awaited scan types have their facts, only
the classifiers that use those facts need to run again.
"""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import msgspec

from abuse.hunting.page_reading import Reading
from classification.inputs import PageNotes
from classification.registry import Classifier, classifiers, depends_on
from classification.runner import OtherViews, Result
from core import bulk
from scans.scan_types import scan_types
from schedules.models import JobPart

_KEY = "early verdict"  # among the job's parts


@dataclass(frozen=True, slots=True)
class EarlyVerdict:
    awaited: frozenset[str]  # the scan types that had no facts yet
    basis: bytes  # the digest of all other inputs
    results: dict[str, Result]
    reading: Reading
    notes: PageNotes | None

    def holds_for(self, inputs: Mapping[type, Any]) -> bool:
        return self.basis == basis_of(inputs, self.awaited)

    def outdated(self, members: Sequence[Classifier]) -> list[Classifier]:
        """Lists the classifiers that use the facts of an awaited scan type."""
        late = _facts_of(self.awaited)
        return [each for each in members if any(depends_on(each, facts) for facts in late)]


def _facts_of(kinds: Collection[str]) -> set[type]:
    return {scan_type.facts for name, scan_type in scan_types().items() if name in kinds}


def _encodable(value: Any) -> Any:
    if isinstance(value, OtherViews):  # its keys are types
        return value.standing, [(view.note, list(view.inputs.values())) for view in value.views]
    return value


def basis_of(inputs: Mapping[type, Any], awaited: Collection[str]) -> bytes:
    """Hashes the classifiers' versions and inputs, except the facts of the awaited scan types."""
    late = _facts_of(awaited)
    versions = {name: each.version for name, each in classifiers().items()}
    values = [_encodable(value) for kind, value in inputs.items() if kind not in late]
    # As plain JSON, which any facts can be stored as. A set in another order only costs a second judgement.
    return hashlib.sha256(msgspec.json.encode([versions, values])).digest()


def load(job_ids: Collection[int]) -> dict[int, EarlyVerdict]:
    found = {}
    for job_id, data in JobPart.objects.filter(job__in=job_ids, key=_KEY).values_list("job_id", "data"):
        with suppress(msgspec.DecodeError):  # another version wrote it
            found[job_id] = msgspec.json.decode(bytes(data), type=EarlyVerdict)
    return found


def save(by_job: Mapping[int, EarlyVerdict]) -> None:
    rows = [(job_id, _KEY, 0, msgspec.json.encode(verdict)) for job_id, verdict in by_job.items()]
    bulk.upsert(JobPart, ["job", "key", "number"], ["data"], rows)
