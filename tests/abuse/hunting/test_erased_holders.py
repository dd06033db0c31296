import pytest

from abuse.hunting import rules
from abuse.hunting.conditions import Conditions
from abuse.models import Hunt, StandingRule
from core.models import Alarm, AuditEntry
from retention.erasure import erase
from scans.models import Domain
from tests.abuse.hunting.steps import finish, rule_that_is_on, run_hunt
from tests.abuse.risk.registrations import row, table


@pytest.fixture
def erase_name(load, content_store):
    holder = {"email": "jan@mail.test", "holder": "Jan Jansen", "phone": "+31.612345678"}
    load(table([row("a", 90, **holder), row("b", 90, **holder)]))
    return lambda name: erase(Domain.objects.get(name=name), "officer")


def test_erasure_removes_the_hunts_for_a_holder_and_what_the_audit_trail_quotes_of_them(erase_name):
    run_hunt(registry={"holder_name": "JAN jansen"})
    run_hunt(registry={"holder_phone": "0031 6 1234 5678"})
    run_hunt(text="Write to Jan@mail.test.")
    run_hunt(indicators=("phone:+31 6 12345678",))
    others = [run_hunt(text="marjan@mail.test"), run_hunt(registry={"holder_name": "Jan Jansens"})]
    erase_name("a.test")
    assert list(Hunt.objects.order_by("pk")) == others
    trail = " ".join(AuditEntry.objects.values_list("detail", flat=True))
    assert "Write to (erased)." in trail and "12345678" not in trail and "marjan@mail.test" in trail


def test_a_rule_loses_a_holders_data_with_the_last_domain_that_has_it(erase_name):
    rule = rule_that_is_on(Conditions(text="parcel", registry={"contact": "jan@mail.test"}), opens_case=True)
    bare = rule_that_is_on(Conditions(registry={"holder_name": "Jan Jansen"}), "Bare", opens_case=True)
    erase_name("a.test")
    assert StandingRule.objects.filter(enabled=True).count() == 2
    erase_name("b.test")
    rule.refresh_from_db()
    assert (rule.enabled, Conditions.decode(rule.conditions)) == (False, Conditions(text="parcel"))
    assert Alarm.objects.get(key=rule.alarm_key).cleared_at is None
    bare.refresh_from_db()
    assert finish(rules.start_preview(bare, "analyst")).error == "Give something to look for."
    with pytest.raises(rules.NotPreviewed):
        rules.turn_on(bare, "analyst")
