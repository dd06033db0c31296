from abuse.hunting import hunts, rules
from abuse.hunting.conditions import Conditions
from abuse.models import StandingRule

RUNAWAY = "rule slow { condition: filesize > 60 and for all i in (0..filesize * 99999999999) : (i >= 0) }"


def finish(hunt):
    position = hunt.position
    while position is not None:
        position = hunts.work(hunt.pk, position)
    hunt.refresh_from_db()
    return hunt


def run_hunt(**conditions):
    return finish(hunts.create(Conditions(**conditions), "analyst"))


def names(matches):
    return sorted(matches.values_list("domain__name", flat=True))


def rule_that_is_on(conditions, name="Kit", **actions):
    rule = StandingRule(name=name, **actions)
    rules.save(rule, conditions, "analyst")
    finish(rules.start_preview(rule, "analyst"))
    rules.turn_on(rule, "analyst")
    rule.refresh_from_db()
    return rule
