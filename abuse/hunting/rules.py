"""Saves standing rules and turns them on and off. A rule is on only with conditions that have been previewed."""

from django.db import transaction
from django.db.models import QuerySet

from abuse.hunting import hunts, watching
from abuse.hunting.conditions import Conditions
from abuse.models import CaseSignal, Hunt, RuleMatch, StandingRule
from core.alarms import clear_alarm, raise_alarm
from core.audit import audit
from scans.limits import cutoffs

SIGNAL = "standing_rule"


class NotPreviewed(Exception):
    pass


def actions_in_words(rule: StandingRule) -> list[str]:
    actions = {f"label “{rule.label}”": rule.label, "watch": rule.watches, "open a case": rule.opens_case}
    return [words for words, is_chosen in actions.items() if is_chosen]


def _audit(actor: str, verb: str, rule: StandingRule) -> None:
    conditions = Conditions.decode(rule.conditions).for_audit()
    audit(actor, f"standing rule {verb}", f"{rule}. {conditions}. Then: {', '.join(actions_in_words(rule))}.")


def matches_of(rule: StandingRule) -> QuerySet[RuleMatch]:
    return rule.matches.filter(is_complete=True).exclude(collected_at__lt=cutoffs()["content"])


def preview_of(rule: StandingRule) -> Hunt | None:
    return hunts.unexpired().filter(pk=rule.preview_id or 0, conditions=rule.conditions).first()


@transaction.atomic
def save(rule: StandingRule, conditions: Conditions, actor: str) -> None:
    """Saves a rule with checked conditions. New conditions turn it off."""
    before = StandingRule.objects.select_for_update().filter(pk=rule.pk).first()
    rule.conditions = conditions.encode()
    rule.uses_contacts = conditions.uses_contacts
    if before:
        rule.enabled, rule.error, rule.revision = before.enabled, before.error, before.revision
        if before.name != rule.name:
            CaseSignal.objects.filter(name=SIGNAL, detail=before.name).update(detail=rule.name)
        if before.conditions != rule.conditions:
            rule.revision += 1
            _stop(rule)
    rule.save()
    _audit(actor, "changed" if before else "added", rule)


@transaction.atomic
def start_preview(rule: StandingRule, actor: str) -> Hunt:
    """Makes a hunt for what the rule matches in what is stored, for the caller to queue."""
    if rule.preview_id:
        hunts.cancel(rule.preview_id, actor)
    rule.preview = hunts.create(Conditions.decode(rule.conditions), actor)
    rule.save(update_fields=["preview"])
    return rule.preview


@transaction.atomic
def turn_on(rule: StandingRule, actor: str) -> None:
    """Raises NotPreviewed."""
    if rule.enabled:
        return
    preview = preview_of(rule)
    unchanged = StandingRule.objects.filter(pk=rule.pk, revision=rule.revision)
    if not (preview and preview.state == Hunt.State.DONE and unchanged.update(enabled=True, error="")):
        raise NotPreviewed
    rule.matches.all().delete()  # from a scan that was being finalised as the rule was turned off
    if rule.watches:
        watching.ensure_category()
    clear_alarm(rule.alarm_key)
    _audit(actor, "turned on", rule)


def _stop(rule: StandingRule) -> None:
    """Forgets the rule's matches. Each domain loses its label and its watch with its next scan."""
    rule.enabled, rule.error = False, ""
    rule.matches.all().delete()
    clear_alarm(rule.alarm_key)


@transaction.atomic
def turn_off(rule: StandingRule, actor: str) -> None:
    _stop(rule)
    rule.save(update_fields=["enabled", "error"])
    _audit(actor, "turned off", rule)


def _raise_alarm(rule: StandingRule) -> None:
    raise_alarm(rule.alarm_key, f"Standing rule {rule.pk} has been turned off. Its page under Hunting says why.")


@transaction.atomic
def turn_off_faulty(rule: StandingRule, error: str) -> None:
    if StandingRule.objects.filter(pk=rule.pk, revision=rule.revision, enabled=True).update(enabled=False, error=error):
        rule.matches.all().delete()
        _raise_alarm(rule)
        _audit("zonewatch", "turned off", rule)


@transaction.atomic
def cut_back(rule: StandingRule, conditions: Conditions) -> None:
    """Gives a rule what an erasure has left of its conditions. Those may match far more, so it is turned off."""
    was_on = rule.enabled
    save(rule, conditions, "zonewatch")
    rule.error = "An erasure took a holder's data out of its conditions. Change the rule, or remove it."
    rule.save(update_fields=["error"])
    if was_on:
        _raise_alarm(rule)


@transaction.atomic
def remove(rule: StandingRule, actor: str) -> None:
    _audit(actor, "removed", rule)
    _stop(rule)
    rule.delete()
