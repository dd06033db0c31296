import io
import zipfile
from datetime import timedelta

import pytest
from django.contrib.auth.models import Group, Permission
from django.utils import timezone

from abuse import digests, faults, handover, notices, outbox, verdict_export, verdicts
from abuse.admin import cards
from abuse.models import (
    Case,
    CaseEvent,
    CaseTrait,
    Disclosure,
    Evidence,
    EvidencePage,
    Fault,
    Notice,
    NoticeSettings,
    NoticeTemplate,
    PageTraits,
    Recipient,
    Registrar,
)
from core.groups import build_groups
from retention.download import write_download
from retention.erasure import erase
from retention.purge import purge
from scans.models import Domain
from scans.probes.dns.facts import Dnssec
from schedules.models import Job
from tests.support.sites import (
    BAKERY,
    FAKE_SHOP,
    PHISHING,
)

CASES = "/admin/abuse/case"
COLLECTED = (Case, CaseEvent, CaseTrait, Evidence, EvidencePage, PageTraits, Fault, Disclosure)


@pytest.fixture
def case(scan_site, mail_server, content_store):
    """Confirmed, with everything that can hang on a case."""
    page = PHISHING.replace("<title>", "<title>&lt;b&gt;marker ")
    scan_site("a.test", page, dnssec=Dnssec("bogus", "No key matches.", ("ds_mismatch",)))
    faults.find_faults()
    case = verdicts.decide_domains(["a.test"], "confirmed", "analyst", "<b>note")[0]
    notices.queue(case, "analyst")
    csirt = Recipient.objects.create(
        name="CSIRT", format="misp", url="https://csirt.test/", secret="the-key", ground="x"
    )
    handover.queue(case, csirt, "Law", "analyst")
    digests.queue(Registrar.objects.create(name="Registrar One", address="abuse@one.test"), "analyst")
    return case


def staff(client, django_user_model, *codenames):
    user = django_user_model.objects.create_user(f"user{len(codenames)}", is_staff=True)
    user.user_permissions.set(Permission.objects.filter(codename__in=codenames))
    client.force_login(user)


def readable_pages(case):
    page = case.pages.get().pk
    yield from (f"{CASES}/{rest}" for rest in ["?show=all", f"{case.pk}/change/", "precision/", "verdicts.csv"])
    yield from (f"{CASES}/pages/{page}/", f"{CASES}/pages/{page}/source/")
    yield f"{CASES}/{case.pk}/related/?kind=address&value=192.0.2.1"
    for model in (Notice, Fault, Disclosure, Recipient, Registrar, NoticeTemplate, NoticeSettings):
        yield f"/admin/{model._meta.app_label}/{model._meta.model_name}/"
        yield f"/admin/{model._meta.app_label}/{model._meta.model_name}/{model.objects.order_by('pk')[0].pk}/change/"


def working_pages(case):
    yield from (f"{CASES}/{verb}/?ids={case.pk}" for verb in ("decide", "reverse", "notify", "hand-over"))
    yield f"/admin/abuse/fault/notify/?ids={Fault.objects.get().pk}"
    yield f"/admin/abuse/registrar/{Registrar.objects.get().pk}/digest/"


def buttons(case):
    yield from (f"{CASES}/{case.pk}/{verb}/" for verb in ("note", "plan", "take", "rescan"))
    yield "/admin/abuse/fault/find/"


def test_every_page_opens_and_every_button_needs_a_post(case, admin_client):
    for url in (*readable_pages(case), *working_pages(case)):
        assert admin_client.get(url, follow=True).status_code == 200, url
    assert {admin_client.get(url).status_code for url in buttons(case)} == {405}
    text = admin_client.get(f"{CASES}/{case.pk}/change/").text
    assert "&lt;b&gt;marker" in text and "&lt;b&gt;note" in text and "holder@a.test" in text
    assert admin_client.get(f"{CASES}/decide/?ids=1,x").status_code == 400


def test_every_page_needs_its_permission(case, client, django_user_model):
    staff(client, django_user_model)
    assert {url for url in readable_pages(case) if client.get(url).status_code != 403} == set()
    viewing = Permission.objects.filter(
        content_type__app_label__in=["abuse", "classification"], codename__startswith="view_"
    )
    staff(client, django_user_model, *viewing.values_list("codename", flat=True))
    for url in readable_pages(case):
        response = client.get(url, follow=True)
        assert response.status_code == 200 and not any(x in response.getvalue() for x in (b"holder@", b"the-key")), url
    assert {client.post(url).status_code for url in (*working_pages(case), *buttons(case))} == {403}
    assert client.get("/admin/abuse/notice/?to__startswith=h").status_code == 400
    assert client.get("/admin/abuse/recipient/?secret__startswith=t").status_code == 400


def test_the_queue_is_ranked_and_filtered(scan_site, admin_client, admin_user):
    def listed(query=""):
        return [each.domain.name for each in admin_client.get(f"{CASES}/?{query}").context["cl"].result_list]

    scan_site("paypal-login.test", BAKERY)
    scan_site("xn--bnk-qla.test", PHISHING)
    scan_site("done.test", FAKE_SHOP)
    verdicts.decide_domains(["done.test"], "dismissed", "analyst")
    like = Case.objects.get(problem="lookalike")
    assert listed() == ["xn--bnk-qla.test", "paypal-login.test"]
    admin_client.post(f"{CASES}/{like.pk}/plan/", {"owner": admin_user.pk, "deadline": "2020-01-01T10:00"})
    assert listed("whose=mine") == listed("show=overdue") == listed("problem__exact=lookalike") == ["paypal-login.test"]
    assert listed("show=dismissed") == listed("q=DONE[.]test") == ["done.test"]
    assert listed("q=bänk.test") == listed("whose=nobody") == ["xn--bnk-qla.test"]
    bad = admin_client.post(f"{CASES}/{like.pk}/plan/", {"deadline": "soon"}, follow=True)
    assert "Nothing was changed" in bad.text and Case.objects.get(pk=like.pk).owner == admin_user


def test_scan_again_now_is_urgent(case, admin_client):
    admin_client.post(f"{CASES}/{case.pk}/rescan/")
    assert list(Job.objects.values_list("domain__name", "run__kind")) == [("a.test", "urgent")]


def test_the_page_expires_before_the_case(transactional_db, case, admin_user, client, time_machine):
    url, stored = f"{CASES}/{case.pk}/change/", f"{CASES}/pages/{case.pages.get().pk}/"
    time_machine.move_to(timezone.now() + timedelta(days=31))
    client.force_login(admin_user)
    for _ in ("before the purge", "after it"):
        text = client.get(url).text
        assert "marker" not in text and "PayPal" not in text
        assert "reached their age limit" in text and "192.0.2.1" in text
        assert client.get(stored).status_code == 404
        assert not purge("test").error
    assert not EvidencePage.objects.exists()
    time_machine.shift(timedelta(days=335))
    client.force_login(admin_user)
    assert client.get(url).status_code == 404 and list(verdict_export.rows()) == []
    purge("test")
    assert [model for model in (*COLLECTED, Notice) if model.objects.exists()] == []


def test_a_domains_cases_are_downloaded_and_erased(transactional_db, case):
    archive = io.BytesIO()
    write_download(case.domain, "test", archive)
    with zipfile.ZipFile(archive) as files:
        everything = b"".join(map(files.read, files.namelist()))
    assert b"<title>" in everything and b"Flagged by a scan" in everything
    erase(case.domain, "test")
    assert [model for model in COLLECTED if model.objects.exists()] == []
    assert "a[.]test" not in str(list(Notice.objects.values()))


def test_the_cards_show_the_desk_to_those_who_may_see_it(case, scan_site, rf, admin_user, django_user_model):
    scan_site("waiting.test")
    request = rf.get("/")
    request.user = admin_user
    assert "<strong>1</strong> to decide" in cards.queue_card(request) and "waiting.test" in cards.queue_card(request)
    card = cards.domain_card(request, case.domain)
    assert "Phishing page" in card and "DS record matches no key" in card and "Preview the notice" in card
    request.user = django_user_model.objects.create_user("researcher", is_staff=True)
    assert cards.queue_card(request) == cards.domain_card(request, case.domain) == ""


def test_the_queues_actions_decide_notify_and_reverse_many(scan_site, mail_server, admin_client):
    for name in ("a.test", "b.test", "c.test"):
        scan_site(name)
    Domain.objects.filter(name="c.test").update(contact="")
    ids = list(Case.objects.values_list("pk", flat=True))

    def act(action, **form):
        preview = admin_client.post(f"{CASES}/?show=all", {"action": action, "_selected_action": ids}).url
        assert "b.test" in admin_client.get(preview).text
        return admin_client.post(preview, {"ids": ids, **form}, follow=True).text

    assert "Confirmed 3 cases." in act("decide", verdict="confirmed")
    answer = act("notify")
    assert "Queued 2 notices." in answer and "Not queued (1): The registry has no contact" in answer
    outbox.send_notices()
    assert sorted(mail_server.recipients) == [["holder@a.test"], ["holder@b.test"]]
    assert "had already gone out" in act("reverse")
    assert Case.objects.undecided().count() == 3


def test_an_analyst_works_the_desk_but_cannot_redirect_what_it_sends(case, client, django_user_model):
    build_groups()
    user = django_user_model.objects.create_user("analyst", is_staff=True)
    user.groups.add(Group.objects.get(name="abuse analyst"))
    client.force_login(user)
    assert {client.get(url).status_code for url in working_pages(case)} == {200}
    for model in (Recipient, Registrar, NoticeSettings, NoticeTemplate):
        url = f"/admin/{model._meta.app_label}/{model._meta.model_name}/{model.objects.order_by('pk')[0].pk}/change/"
        assert client.post(url).status_code == 403
