"""Judges stored scans again, with today's classifiers and no network."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

import msgspec
from django.db import transaction

from abuse.still_up import ConfirmedPages
from classification import profiles, risk
from classification.inputs import ConfirmedAbuse, Page, Previous, Risk, Sample
from classification.judged import Judged
from classification.policy import current_policy
from classification.profiles import Current
from classification.registry import Classifier, Need, classifiers
from classification.runner import Runner
from classification.scan_inputs import RECORDS, group_members, scan_inputs
from classification.signals import AbusePolicy
from core.clock import horizon, is_ahead
from pipeline.finalise import follow_labels
from scans.limits import cutoffs
from scans.models import Capture, Domain, Observation
from scans.observations import StoredObservation, decode_facts, read_observations
from scans.probes.contract import Document
from scans.probes.web.facts import WebFacts
from scans.renderings import read_rendered
from scans.revisits import latest_by_url


class Reclassified(NamedTuple):
    judged: int  # the domains that had a stored scan
    changed: int


def reclassify(domains: Sequence[Domain]) -> Reclassified:
    """Judges these domains' stored scans again. Each result keeps the age of its facts."""
    limits, policy = cutoffs(), current_policy()
    before = profiles.load([domain.pk for domain in domains], limits)
    stored = read_observations(
        [(pk, at, kind) for pk, current in before.items() for kind, at in current.sources.observed.items()]
    )
    confirmed = ConfirmedPages(before.keys(), policy)
    risks = risk.load(domains)
    judged = [
        each
        for domain in domains
        # The facts of an unconfirmed failure have not become labels yet, and must not here.
        if domain.pk in before and not before[domain.pk].unconfirmed
        if not is_ahead(before[domain.pk].scanned_at)  # only a new scan repairs that
        for each in _judge(
            domain, before[domain.pk], stored[domain.pk], risks.get(domain.pk), policy, confirmed, limits
        )
    ]
    with transaction.atomic():
        list(Domain.objects.filter(pk__in=before).order_by("pk").select_for_update(no_key=True).values_list("pk"))
        untouched = {pk for pk, current in profiles.load(before, limits).items() if current == before[pk]}
        judged = [each for each in judged if each.domain.pk in untouched]  # no scan or erasure came between
        latest = {each.domain.pk: each.after for each in judged}
        profiles.save(latest)
        changed = {pk for pk, after in latest.items() if _outcome(after) != _outcome(before[pk])}
        last_scans = {each.domain.pk: each for each in judged if each.domain.pk in changed}
        follow_labels(list(last_scans.values()))
    return Reclassified(len(before), len(changed))


def _outcome(current: Current) -> Any:
    return msgspec.json.encode([current.labels, current.findings], order="sorted")


def _judge(
    domain: Domain,
    before: Current,
    stored: Mapping[str, StoredObservation],
    registration_risk: Risk | None,
    policy: AbusePolicy,
    confirmed: ConfirmedPages,
    limits: Mapping[str, datetime],
) -> Iterator[Judged]:
    """Judges each of the scans that the latest observations come from, the oldest first."""
    scans: dict[datetime, dict[str, StoredObservation]] = defaultdict(dict)
    for kind, each in stored.items():
        scans[before.sources.observed[kind]][kind] = each
    after = before
    for at, observations in sorted(scans.items()):
        facts = decode_facts(observations)
        if facts.keys() <= {"content", "render"}:
            continue
        pages = _stored_pages(domain, facts["web"], max(at, limits["content"])) if "web" in facts else []
        failures = {kind: each.failure for kind, each in observations.items() if each.failure}
        rendered = read_rendered(domain.pk, facts.get("render"))
        inputs = scan_inputs(domain, at, facts, failures, pages or (), rendered=rendered, earlier=before)
        inputs[AbusePolicy] = policy
        inputs[ConfirmedAbuse] = confirmed.after_scan(domain, at, None, ())
        inputs[Risk] = registration_risk or risk.NOT_SCORED
        if previous := _previous(domain, at, limits["web"]):
            inputs[Previous] = previous
        # What was judged with a page that has since been dropped cannot be judged as well again.
        results = Runner().run(inputs, _without_pages(before) if pages is None else None)
        after = profiles.merge(after, results, at, ())
        yield Judged(domain, at, facts, before, after, (pages or []).copy)


def _without_pages(before: Current) -> list[Classifier]:
    """Gives the classifiers that judge records, and those that want the page only to spot a bot wall."""
    wanted = group_members(RECORDS)
    if before.labels.get("content.type") != "challenge":
        needs = {Need(WebFacts, optional=False), Need(Page, optional=True)}
        sample = Need(Sample, optional=True)
        wanted += [each for each in classifiers().values() if set(each.needs) - {sample} == needs]
    return wanted


def _stored_pages(domain: Domain, web: WebFacts, since: datetime) -> list[Document] | None:
    """Gives the pages that the scan judged, or None unless all are still there."""
    if web.main_route.end == "sampled":  # a sample is not stored
        return None
    urls = {route.urls[-1] for route in (web.main_route, *web.reported) if route.end == "reply"}
    captures = Capture.objects.filter(url__in=urls, crawl=None)
    found = latest_by_url(domain.pk, since, horizon(), among=captures)
    with suppress(FileNotFoundError):
        if found.keys() == urls:
            return [fetch.read() for fetch in found.values()]
    return None


def _previous(domain: Domain, at: datetime, cutoff: datetime) -> Previous | None:
    scans = Observation.objects.filter(domain=domain, kind=Observation.LABELS, data_class="web")
    earlier = scans.filter(collected_at__lt=at, collected_at__gte=cutoff).order_by("-collected_at")
    for collected_at, data in earlier[:1].with_json("collected_at"):
        return Previous(msgspec.json.decode(data)["labels"], collected_at)
    return None
