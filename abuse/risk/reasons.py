"""The reasons for which a registration is risky. Each is one function, and one line in REASONS."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

from abuse.risk.background import Background
from abuse.risk.candidates import Candidate
from abuse.risk.holders import ABUSIVE_SHARE, DETAILS
from classification.signals import counted
from scans.traffic.patterns import find_burst

_DAY = timedelta(days=1)
_BULK_FROM = 5  # names
_BURST_FROM = 10  # names
_CAUGHT_WITHIN = timedelta(days=7)
_BAD_REGISTRAR_SHARE = 0.05
_NAME_SCORE_FROM = 0.4


class Sign(NamedTuple):
    """A reason as it applies to one registration. Its text quotes no personal data, and names no other domain."""

    strength: float  # over 0, and at most 1
    text: str


@dataclass(frozen=True, slots=True)
class Reason:
    name: str
    weight: float  # what it adds to the log-odds at full strength, until weights are fitted
    find: Callable[[Candidate, Background], Sign | None]
    is_restricted: bool = True  # it tells of holder data or of verdicts, so reading it needs `view_contact`


def _strongest(signs: list[Sign]) -> Sign | None:
    return max(signs, key=lambda sign: sign.strength, default=None)


def holder_record(candidate: Candidate, background: Background) -> Sign | None:
    signs = []
    for field, record in background.holder_records(candidate).items():
        # An application for a name that has left the zone is a new registration, against which the last one counts.
        is_own_verdict = candidate.domain_id is not None and candidate.name in record.confirmed
        if confirmed := len(record.confirmed) - is_own_verdict:
            clean = len(record.clean) - (candidate.name in record.clean)
            share = confirmed / (confirmed + clean)
            strength = min(1, share / ABUSIVE_SHARE) ** 2 * confirmed / (confirmed + 0.5)
            text = f"Abuse was confirmed on {counted(confirmed, 'other name')} with the same {DETAILS[field]}"
            signs.append(Sign(strength, f"{text}, against {clean:,} in good standing." if clean else f"{text}."))
    return _strongest(signs)


def registrar_record(candidate: Candidate, background: Background) -> Sign | None:
    if not candidate.registrar or not (times := background.verdict_times.get(candidate.registrar)):
        return None
    own = background.confirmed_by_registrar[candidate.registrar].get(candidate.name)
    confirmed = bisect_left(times, candidate.at) - bool(own and own < candidate.at)
    if confirmed < 3:
        return None
    size = background.registrar_size(candidate.registrar)
    strength = min(1, confirmed / size / _BAD_REGISTRAR_SHARE)
    text = f"Abuse was confirmed on {confirmed:,} of the registrar's {size:,} names."
    return Sign(strength, text) if strength >= 0.1 else None


def bulk_registration(candidate: Candidate, background: Background) -> Sign | None:
    if not (at := candidate.registered_at):
        return None
    signs = []
    for field, record in background.holder_records(candidate).items():
        names = bisect_right(record.times, at + _DAY) - bisect_left(record.times, at - _DAY)
        if names >= _BULK_FROM:
            text = f"It is one of {names:,} names registered with the same {DETAILS[field]} within a day of it."
            signs.append(Sign(min(1, math.log(names, 20)), text))
    return _strongest(signs)


def same_minute(candidate: Candidate, background: Background) -> Sign | None:
    if not candidate.minute or not candidate.registrar:
        return None
    names = background.names_in_minute[candidate.registrar, candidate.minute]
    text = f"Its registrar registered {names:,} names in the same minute."
    return Sign(min(1, math.log(names, 50)), text) if names >= _BURST_FROM else None


def caught_on_expiry(candidate: Candidate, background: Background) -> Sign | None:
    if not (at := candidate.registered_at):
        return None
    ends = [candidate.holder.deleted_at] if candidate.holder.deleted_at else []
    if candidate.cancelled_at and candidate.cancelled_at <= at:  # after it, this registration was only held
        ends.append(candidate.cancelled_at)
    # A registration date without a time may seem to come just before the deletion.
    gaps = [at - end for end in ends if -_DAY < at - end < _CAUGHT_WITHIN]
    if not gaps:
        return None
    days = max(0, min(gaps).days)
    when = f"{counted(days, 'day')} after" if days else "within a day of"
    return Sign(1 if days < 2 else 0.5, f"It was registered {when} the deletion of its previous registration.")


def query_burst(candidate: Candidate, background: Background) -> Sign | None:
    if not candidate.domain_id or not candidate.registered_at:
        return None
    daily = background.daily_queries.get(candidate.domain_id, {})
    known = {day: queries for day, queries in daily.items() if day <= candidate.at.date()}
    if not known or not (burst := find_burst(known, candidate.registered_at.date())):
        return None
    when = f"{counted(burst.days_after, 'day')} after" if burst.days_after else "on the day of"
    text = f"It had a burst of {burst.queries:,} DNS queries {when} its registration."
    return Sign(min(1, math.log10(burst.queries / 50) / 2), text)


def verification(candidate: Candidate, background: Background) -> Sign | None:
    if candidate.holder.verification == "failed":
        return Sign(1, "The holder failed verification.")
    return Sign(0.2, "The holder is not verified.") if candidate.holder.verification == "unverified" else None


def name_itself(candidate: Candidate, background: Background) -> Sign | None:
    results = background.name_results(candidate)
    signs = []
    for signal in background.name_signals:
        labels = results[signal.classifier.name].labels
        if (score := labels.get(signal.score_label, 0)) >= _NAME_SCORE_FROM:
            signs.append(Sign(score, next(iter(labels[signal.reasons_label]), f"{signal.title}.")))
    return _strongest(signs)


# With these weights only the holder's record is enough alone. Honest people register in bulk and catch names too.
BIAS = -4.0
REASONS = [
    Reason("holder_record", 7.0, holder_record),
    Reason("registrar_record", 1.5, registrar_record),
    Reason("bulk_registration", 1.8, bulk_registration),
    Reason("same_minute", 0.6, same_minute, is_restricted=False),
    Reason("caught_on_expiry", 1.2, caught_on_expiry),
    Reason("query_burst", 3.0, query_burst, is_restricted=False),
    Reason("verification", 2.5, verification),
    Reason("name_itself", 3.5, name_itself, is_restricted=False),
]
