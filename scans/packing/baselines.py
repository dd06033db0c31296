"""Chooses the baseline for each new observation, and takes out of baselines what no observation needs any more.

Whoever writes a delta or trims a baseline holds the baseline's lock, so that no piece goes just as it gets a new use.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Max, QuerySet

from core import bulk
from scans.models import Baseline, Observation
from scans.packing import deltas, timings

_SHORTEST = 200  # characters; a shorter text is stored as it is
_RECENT = timedelta(weeks=5)
# A baseline is renewed once recent deltas have spent this share of its length on repeating the same changes.
_REPEATED_SHARE = 1 / 2


class Key(NamedTuple):
    """Identifies an observation."""

    domain_id: int
    collected_at: datetime
    kind: str
    data_class: str


class Packed(NamedTuple):
    data: str
    timings: str | None = None
    baseline_id: int | None = None


def pack(texts: Mapping[Key, str]) -> dict[Key, Packed]:
    """Packs each JSON text, and adds the baselines that this takes. Store the results in the same transaction."""
    packed = {key: Packed(text) for key, text in texts.items()}
    split = {key: timings.take_out(text) for key, text in texts.items() if len(text) >= _SHORTEST}
    latest = _lock_latest(split)
    fitting = {}
    for key, (outline, numbers) in split.items():
        if baseline := latest.get((key.domain_id, key.kind)):
            delta = deltas.between(baseline.text, outline)
            if len(delta) < len(outline) / 2:
                fitting[key] = Packed(delta, numbers, baseline.pk)
    for key, repeated in _repeated_lengths(fitting).items():
        if repeated > len(split[key][0]) * _REPEATED_SHARE:
            del fitting[key]
    return packed | fitting | _start_baselines({key: split[key] for key in split if key not in fitting})


def _lock_latest(keys: Collection[Key]) -> dict[tuple[int, str], Baseline]:
    candidates = Baseline.objects.filter(
        domain__in={key.domain_id for key in keys},
        kind__in={key.kind for key in keys},
    )
    latest = candidates.values("domain", "kind").annotate(latest=Max("pk")).values_list("latest", flat=True)
    locked = Baseline.objects.filter(pk__in=list(latest)).order_by("pk").select_for_update()
    wanted = {(key.kind, key.data_class) for key in keys}  # a plug-in may have changed its class
    return {(each.domain_id, each.kind): each for each in locked if (each.kind, each.data_class) in wanted}


def _repeated_lengths(packed: Mapping[Key, Packed]) -> dict[Key, int]:
    """Measures how much of each delta recent ones had too. A cookie that is new each time does not count."""
    changed = {key: set(each.data.split(",")) for key, each in packed.items() if "," in each.data}
    if not changed:
        return {}
    own = Observation.objects.of_domains({key.domain_id for key in changed}, {key.data_class for key in changed})
    recent = own.filter(
        kind__in={key.kind for key in changed},
        collected_at__gte=min(key.collected_at for key in changed) - _RECENT,
    )
    earlier: dict[int | None, list[tuple[datetime, str]]] = defaultdict(list)
    for baseline_id, at, delta in recent.exclude(baseline=None).values_list("baseline", "collected_at", "data"):
        earlier[baseline_id].append((at, delta))
    lengths: dict[Key, int] = defaultdict(int)
    for key, steps in changed.items():
        for at, delta in earlier[packed[key].baseline_id]:
            if at < key.collected_at:
                lengths[key] += sum(len(step) for step in delta.split(",") if step in steps)
    return lengths


def _start_baselines(split: Mapping[Key, tuple[str, str]]) -> dict[Key, Packed]:
    created = Baseline.objects.bulk_create(
        [Baseline(**key._asdict(), text=outline) for key, (outline, _) in split.items()], batch_size=50
    )
    return {
        key: Packed(deltas.whole(outline), numbers, baseline.pk)
        for (key, (outline, numbers)), baseline in zip(split.items(), created, strict=True)
    }


def trim_replaced(replacements: Collection[tuple[Packed, Packed]]) -> None:
    """Takes out of baselines what has been taken out of observations. Each pair is the old form and the new."""
    narrowed = [
        old.baseline_id
        for old, new in replacements
        if old.baseline_id and (new.baseline_id != old.baseline_id or deltas.copied(old.data) - deltas.copied(new.data))
    ]
    if narrowed:
        trim(Baseline.objects.filter(pk__in=narrowed).order_by("pk").select_for_update())


def trim(locked: QuerySet[Baseline]) -> int:
    """Empties the pieces that no observation needs, and deletes the baselines that none uses.

    Call it in a transaction, with a query that locks. Gives the number of baselines that it looked at.
    """
    baselines = list(locked)
    domain_ids = {each.domain_id for each in baselines}
    classes = {each.data_class for each in baselines}
    users = Observation.objects.of_domains(domain_ids, classes).filter(baseline__in=baselines)
    uses = defaultdict(list)
    for baseline_id, at, delta in users.values_list("baseline", "collected_at", "data"):
        uses[baseline_id].append((at, delta))
    Baseline.objects.filter(pk__in=[each.pk for each in baselines if each.pk not in uses]).delete()
    kept = [(each.pk, *_trimmed(each.text, uses[each.pk])) for each in baselines if each.pk in uses]
    bulk.update(Baseline, ["text", "collected_at"], kept)
    return len(baselines)


def _trimmed(text: str, uses: list[tuple[datetime, str]]) -> tuple[str, datetime]:
    """Gives what these deltas need of a baseline, and the time since which each piece of that has been seen."""
    unseen = deltas.filled(text)
    since = max(at for at, _ in uses)
    last_used = {delta: at for at, delta in sorted(uses)}  # many are the same
    for delta, at in sorted(last_used.items(), key=lambda use: use[1], reverse=True):
        if seen := unseen & deltas.copied(delta):
            unseen -= seen
            since = at
    return deltas.emptied(text, unseen), since
