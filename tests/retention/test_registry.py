from datetime import timedelta

import pytest
from django.conf import settings
from django.utils import timezone

from abuse.models import Report
from retention import registry
from retention.holdings import Due, Rows, Subject
from scans.models import Domain, Zone


def test_every_model_has_a_data_class_or_a_reason_to_need_none():
    assert registry.unaccounted_models() == [], "register or exempt these in a module under retention/holdings/"


def test_a_forgotten_model_is_noticed(monkeypatch):
    monkeypatch.delitem(registry.exemptions(), Zone)
    assert "scans.Zone" in registry.unaccounted_models()


def test_no_model_is_both_held_and_exempt():
    assert not {model for holding in registry.holdings() for model in holding.models} & registry.exemptions().keys()


def test_bad_registrations_are_refused():
    registry.holdings()
    with pytest.raises(ValueError, match="no data class 'contents'"):
        registry.register(Rows(Report, "contents"))
    with pytest.raises(ValueError, match="already has"):
        registry.register(Rows(Report, "web", name="abuse reports"))
    with pytest.raises(ValueError, match="reason"):
        registry.exempt(" ", Report)


def test_task_results_expire_before_the_shortest_possible_limit():
    assert 0 < settings.CELERY_RESULT_EXPIRES < timedelta(days=1).total_seconds()


@pytest.mark.django_db
def test_every_holding_answers_on_an_empty_store(content_store):
    now, subject = timezone.now(), Subject(Domain.objects.create(name="example.test"))
    for holding in registry.holdings():
        assert holding.oldest() is None, holding.name
        assert holding.count(Due(now, now)) == holding.purge(Due(now, now)) == 0, holding.name
        assert list(holding.download(subject, now)) == [], holding.name
        assert sum(holding.erase(subject)) == holding.erase_late_arrivals(subject, now, now) == 0, holding.name


@pytest.mark.django_db
def test_a_part_of_a_row_is_blanked_and_downloaded_under_its_own_limit(monkeypatch):
    now, domain = timezone.now(), Domain.objects.create(name="example.test")
    whole, part = Rows(Report, "web", "reported_at"), Rows(Report, "content", "reported_at", blank={"note": ""})
    monkeypatch.setattr("retention.rows.holdings", lambda: [whole, part])
    old, new = (
        Report.objects.create(domain=domain, note=f"{days} days", reported_at=now - timedelta(days)) for days in (40, 1)
    )
    cutoff = now - timedelta(30)
    assert [row["note"] for row in part.download(Subject(domain), cutoff)] == ["1 days"]
    assert ["note" in row for row in whole.download(Subject(domain), now - timedelta(365))] == [False, False]
    assert [part.purge(Due(cutoff, cutoff)) for _ in range(2)] == [1, 0]
    assert dict(Report.objects.values_list("pk", "note")) == {old.pk: "", new.pk: "1 days"}
    assert (part.oldest(), whole.oldest()) == (new.reported_at, old.reported_at)
