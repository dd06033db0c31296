"""Applies the standing rules to a batch of scans that have just got their labels."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

from abuse import cases
from abuse.hunting import index, rules, watching
from abuse.hunting.conditions import BadCondition, Conditions
from abuse.hunting.matching import Excerpt
from abuse.hunting.page_reading import Reading
from abuse.models import RuleMatch, StandingRule
from classification import profiles
from classification.classifiers.abuse_rules import MatchedRules, RuleLabels
from classification.judged import Judged
from classification.runner import Runner
from core import bulk
from core.clock import is_later
from scans.limits import cutoffs
from scans.models import Capture, Domain
from scans.probes.contract import Document
from scans.revisits import latest_by_url

_LABEL = "abuse.rule_labels"
_STORED = ["is_complete", "slot", "url", "excerpt", "collected_at"]


def labels_of(domain_ids: Collection[int]) -> dict[int, MatchedRules]:
    matches = RuleMatch.objects.filter(domain__in=domain_ids, is_complete=True, rule__enabled=True)
    matches = matches.exclude(rule__label="").exclude(collected_at__lt=cutoffs()["content"])
    labels = defaultdict(list)
    for domain_id, label in matches.values_list("domain_id", "rule__label"):
        labels[domain_id].append(label)
    return {domain_id: MatchedRules(tuple(labels[domain_id])) for domain_id in domain_ids}


def apply_rules(readings: Mapping[int, Reading], judged: Sequence[Judged]) -> None:
    """Call it with the domains locked, after their labels and indicators have been saved."""
    # A scan from before the name was delegated again may have seen the previous holder's site.
    scans = {
        each.domain.pk: each
        for each in judged
        if not (each.domain.redelegated_at and is_later(each.domain.redelegated_at, each.at))
    }
    for rule in StandingRule.objects.filter(enabled=True).order_by("pk"):
        try:
            _apply(rule, Conditions.decode(rule.conditions), scans, readings)
        except BadCondition as error:  # such as a label whose classifier has been removed
            rules.turn_off_faulty(rule, str(error))
    _update_labels(scans)
    watching.release(scans.keys())


def _page_match(rule: StandingRule, scan: Judged, reading: Reading, stored: RuleMatch | None) -> RuleMatch | None:
    """Gives this scan's match, or else the stored one if the scan has not seen that page as it is now."""
    outcome = reading.outcomes.get(rule.pk)
    if not outcome or outcome.revision != rule.revision or (stored and is_later(stored.collected_at, scan.at)):
        return stored
    if outcome.match:
        slot, url, excerpt = outcome.match
        return RuleMatch(slot=slot, url=url, excerpt=excerpt, collected_at=scan.at)
    return None if stored and any(entry.slot == stored.slot for entry in reading.entries) else stored


def _apply(
    rule: StandingRule, conditions: Conditions, scans: Mapping[int, Judged], readings: Mapping[int, Reading]
) -> None:
    unexpired = rule.matches.filter(domain__in=scans).exclude(collected_at__lt=cutoffs()["content"])
    stored = {match.domain_id: match for match in unexpired}
    complete = set(conditions.narrow(Domain.objects.filter(pk__in=scans)).values_list("pk", flat=True))
    matches = {}
    for domain_id, scan in sorted(scans.items()):
        match = None
        if conditions.reads_pages:
            match = _page_match(rule, scan, readings.get(domain_id, Reading()), stored.get(domain_id))
        elif domain_id in complete:
            url = index.url_with(domain_id, conditions.wanted_indicators()) if conditions.indicators else ""
            match = RuleMatch(url=url, collected_at=scan.at)
        if match:
            match.is_complete = domain_id in complete
            matches[domain_id] = match
    if ended := stored.keys() - matches.keys():
        rule.matches.filter(domain__in=ended).delete()
    rows = [(pk, rule.pk, *(getattr(match, name) for name in _STORED)) for pk, match in matches.items()]
    bulk.upsert(RuleMatch, ["domain", "rule"], _STORED, rows)
    matched = sorted(complete & matches.keys())
    if rule.watches and matched:
        watching.add(matched)
    for domain_id in matched if rule.opens_case else ():
        _raise_signal(rule, scans[domain_id], matches[domain_id])


def _page_at(scan: Judged, url: str) -> Document | None:
    """Gives the scan's page. By the time that its assets have come, only the content store has it."""
    if page := next((each for each in scan.pages() if each.url == url), None):
        return page
    stored = latest_by_url(scan.domain.pk, cutoffs()["content"], among=Capture.objects.filter(url=url))
    with suppress(FileNotFoundError):
        if stored:
            return stored[url].read()
    return None


def _raise_signal(rule: StandingRule, scan: Judged, match: RuleMatch) -> None:
    reason = f"It meets the standing rule “{rule}”."
    quotes = [reason, f"The page has: {Excerpt(*match.excerpt)}"] if match.excerpt and match.excerpt[2] else [reason]
    page = _page_at(scan, match.url) if match.url else None
    cases.raise_signal(
        scan.domain, rules.SIGNAL, detail=rule.name, reasons=[reason], abuse=rule.abuse, page=page, quotes=quotes
    )


def _update_labels(scans: Mapping[int, Judged]) -> None:
    """Corrects the label of the domains whose matches have changed since they were classified."""
    runner = Runner()
    classifier = runner.by_type[RuleLabels]
    changed = {}
    for domain_id, matched in labels_of(scans.keys()).items():
        scan = scans[domain_id]
        if set(matched.labels) != set(scan.after.labels.get(_LABEL, ())):
            results = runner.run({MatchedRules: matched}, [classifier])
            changed[domain_id] = profiles.merge(scan.after, results, scan.after.scanned_at, ())
    profiles.save(changed)
