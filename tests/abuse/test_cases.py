import json
import uuid
from datetime import timedelta

import pytest
from django.utils import timezone

from abuse import case_details, cases, formats, notices, verdicts
from abuse.case_details import SignalScore
from abuse.differences import Difference
from abuse.models import Case, CaseTrait, Evidence, PageTraits, Report
from abuse.precision import precision_by_signal
from abuse.suspicious.reporting import report_text
from pipeline.finalise import follow_labels
from retention.purge import purge
from scans.events import registered_again
from scans.models import Domain
from scans.probes.contract import Document
from tests.fixtures.desk import fingerprint_of, made_up_scan


def states(name="a.test"):
    return list(Case.objects.filter(domain__name=name).order_by("pk").values_list("problem", "state"))


def decide(verdict, name="a.test"):
    return verdicts.decide_domains([name], verdict, "analyst")


def test_a_flag_opens_one_case_per_problem_and_keeps_its_first_evidence(judge, time_machine):
    time_machine.move_to(timezone.now())
    judge("clean.test", score=0.1)
    judge("a.test")
    time_machine.shift(timedelta(days=1))
    judge("a.test", score=0.8, page="two", address="192.0.2.2", body=b"<title>Later</title>")
    judge("a.test", "lookalike", page="two", address="192.0.2.2")
    assert states() == [("phishing", "open"), ("lookalike", "open")]
    assert states("clean.test") == []
    found = case_details.load(Case.objects.get(problem="phishing"))
    assert (found.reasons, [page.title for page in found.pages]) == (["It says “Sign in”."], ["Sign in"])
    assert found.changes == [
        Difference("Main page", "as previewed", "a different page"),
        Difference("Addresses", "192.0.2.1", "192.0.2.2"),
    ]
    assert found.scores[0] == SignalScore("Phishing page", 0.9, 0.8, 0.7)


def test_the_rank_puts_young_phishing_before_a_lookalike(judge):
    Domain.objects.create(name="young.test", registered_at=timezone.now())
    for name, signal in [("like.test", "lookalike"), ("old.test", "phishing"), ("young.test", "phishing")]:
        judge(name, signal)
    assert [case.domain.name for case in Case.objects.order_by("-rank")] == ["young.test", "old.test", "like.test"]


def test_a_dismissal_sticks_until_the_page_changes(judge):
    judge("a.test")
    decide("dismissed")
    judge("a.test")
    judge("a.test", page=None)
    judge("a.test", labels={"content.fingerprint": "0000" + fingerprint_of("one")[4:]})
    assert states() == [("phishing", "dismissed")]
    judge("a.test", page="two")
    assert states() == [("phishing", "dismissed"), ("phishing", "open")]


def test_a_new_holder_inherits_no_case_and_no_dismissal(judge):
    domain = judge("a.test")
    decide("dismissed")
    judge("a.test", "lookalike")
    registered_again.send(None, domain_ids=[domain.pk])
    assert not PageTraits.objects.exists()
    judge("a.test")
    assert states() == [("phishing", "dismissed"), ("lookalike", "lapsed"), ("phishing", "open")]


def test_confirmed_abuse_that_stops_and_returns_later_is_a_new_case(judge, time_machine):
    time_machine.move_to(timezone.now())
    judge("a.test")
    decide("confirmed")
    for score in (0.9, 0.1, 0.9, 0.1):
        judge("a.test", score=score)
    assert states() == [("phishing", "confirmed")]
    time_machine.shift(timedelta(days=40))
    judge("a.test")
    assert states() == [("phishing", "confirmed"), ("phishing", "open")]


def test_a_report_gets_its_evidence_from_the_next_scan_and_a_verdict_ends_its_watching(judge):
    domain = judge("a.test", None)
    report_text("http://a.test/login\nhttp://a.test/other", "feed")
    case = Case.objects.get()
    assert (case.url, case_details.load(case).scanned_at) == ("http://a.test/login", None)
    judge("a.test", None)
    assert case_details.load(case).snapshot.addresses == ("192.0.2.1",)
    reported_at = Domain.objects.get().reported_at
    Domain.objects.update(due_at=timezone.now() + timedelta(days=1))

    decide("confirmed")
    domain.refresh_from_db()
    assert domain.reported_at is None and domain.due_at <= timezone.now()
    assert not Report.objects.filter(verified_at=None).exists()

    verdicts.reverse([case.pk], "analyst")
    assert Domain.objects.get().reported_at == reported_at
    assert Report.objects.filter(verified_at=None).count() == 2
    assert states() == [("reported", "open")]


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_reports_stay_verified_until_the_last_verdict_is_reversed(judge, order):
    judge("a.test")
    report_text("a.test", "feed")
    both = list(Case.objects.values_list("pk", flat=True))
    for pk in both:
        verdicts.decide([pk], "dismissed", "analyst")
    verdicts.reverse([both[order[0]]], "analyst")
    assert Domain.objects.get().reported_at is None
    verdicts.reverse([both[order[1]]], "analyst")
    assert Domain.objects.get().reported_at == Report.objects.get().reported_at


def test_a_dismissed_report_returns_only_for_another_url_or_a_changed_page(judge):
    judge("a.test", None)
    report_text("http://a.test/x", "feed")
    judge("a.test", None)
    decide("dismissed")
    report_text("http://a.test/x", "feed")
    judge("a.test", None)
    assert states() == [("reported", "dismissed")]
    judge("a.test", None, page="two")
    assert states()[1:] == [("reported", "open")]
    decide("dismissed")
    report_text("http://a.test/y", "feed")
    assert states()[2:] == [("reported", "open")]


def test_crawled_pages_join_the_case_and_respect_a_dismissal(judge):
    domain = judge("a.test", score=0.1)

    def crawl(path, score):
        labels = {"abuse.phishing": score > 0.7, "abuse.phishing_score": score, "abuse.phishing_reasons": [path]}
        document = Document(f"http://a.test/{path}", 200, (), b"<title>Deep</title>")
        return cases.add_page_evidence(domain, document, labels | {"content.fingerprint": fingerprint_of(path)})

    assert crawl("plain", 0.1) == []
    assert crawl("a", 0.8) == crawl("a", 0.8) == crawl("b", 0.95) == [Case.objects.get(score=0.95)]
    found = case_details.load(Case.objects.get())
    assert ([page.url for page in found.pages], found.reasons) == (["http://a.test/b", "http://a.test/a"], ["b"])
    decide("dismissed")
    assert crawl("a", 0.8) == []
    assert crawl("c", 0.8)[0].state == "open"


def test_a_crawled_case_dates_from_the_crawl_and_its_parts_expire_by_their_own_age(judge, time_machine, content_store):
    time_machine.move_to(timezone.now(), tick=False)
    domain = judge("a.test", score=0.1)
    time_machine.shift(timedelta(days=300))
    page = Document("https://www.a.test/deep?id=7", 200, (), b"<title>Deep</title>")
    cases.add_page_evidence(domain, page, {"abuse.phishing": True, "abuse.phishing_score": 0.9})
    decide("confirmed")
    case = Case.objects.get()
    assert (case.opened_at, case.url, case.is_about_main_page) == (timezone.now(), "https://www.a.test/", False)
    assert formats.event(case, "webhook", uuid.uuid4(), "us")["url"] == page.url
    assert "deep?id=7" in notices.draft(case).body

    time_machine.shift(timedelta(days=31))
    assert formats.event(case, "webhook", uuid.uuid4(), "us")["url"] == "https://www.a.test/"
    assert "deep?id=7" not in notices.draft(case).body and case_details.load(case).snapshot.addresses

    time_machine.shift(timedelta(days=35))
    assert not case_details.load(case).snapshot.addresses
    purge("test")
    assert [model.objects.count() for model in (Case, Evidence, CaseTrait)] == [1, 0, 0]


def test_a_second_verdict_changes_nothing(judge):
    judge("a.test")
    assert len(decide("confirmed")) == 1
    assert decide("dismissed") == []
    assert states() == [("phishing", "confirmed")]


def test_precision_and_labels_follow_the_standing_verdicts(judge, admin_client):
    for name in "abcde":
        judge(f"{name}.test")
    verdicts.decide_domains(["a.test", "b.test", "c.test"], "confirmed", "=cmd()")
    verdicts.decide_domains(["d.test"], "dismissed", "analyst")
    assert [row.percent for row in precision_by_signal()[:2]] == [75, None]
    verdicts.reverse([Case.objects.get(domain__name="c.test").pk], "analyst")
    assert "67%" in admin_client.get("/admin/abuse/case/precision/").text
    lines = admin_client.get("/admin/abuse/case/verdicts.jsonl").getvalue().splitlines()
    labels = [(row["domain"], row["verdict"], row["abuse"], row["score"]) for row in map(json.loads, lines)]
    assert labels[1:] == [("b.test", "confirmed", "phishing", 0.9), ("d.test", "dismissed", "", 0.9)]
    assert admin_client.get("/admin/abuse/case/verdicts.csv").getvalue().count(b",'=cmd()\r\n") == 2


@pytest.mark.django_db
def test_ordinary_domains_cost_two_queries_at_first_and_one_when_unchanged(django_assert_num_queries, time_machine):
    time_machine.move_to(timezone.now(), tick=False)
    domains = Domain.objects.bulk_create(Domain(name=f"d{number}.test") for number in range(200))
    labels = [{"abuse.phishing": False, "content.fingerprint": fingerprint_of(each.name)} for each in domains]
    first = [made_up_scan(each, None, own) for each, own in zip(domains, labels, strict=True)]
    with django_assert_num_queries(2):
        cases.on_judged(first)
    with django_assert_num_queries(1):
        cases.on_judged([made_up_scan(each.domain, each.after, each.after.labels) for each in first])
    time_machine.shift(timedelta(days=28))
    follow_labels([made_up_scan(each.domain, each.after, each.after.labels) for each in first])
    assert PageTraits.objects.filter(collected_at__gt=timezone.now() - timedelta(minutes=1)).count() == 200
