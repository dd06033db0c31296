import io
import json
from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from abuse.hunting import hunts, yara_search
from abuse.hunting.conditions import BadCondition, Conditions
from abuse.models import Hunt, HuntMatch
from abuse.tasks.hunts import resume_hunts
from core.models import AuditEntry
from demo.practice import PracticeDomain
from retention.erasure import erase
from scans.models import Capture, Domain, Registration
from scans.probes.render.facts import stored_url
from tests.abuse.hunting.steps import RUNAWAY, finish, names, run_hunt
from tests.retention.store import ago
from tests.support.inline_worker import work_until_idle

RULE = 'rule kit { strings: $a = "Stolen" nocase condition: $a }'


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(hunts, "PIECE_SECONDS", 0)
    monkeypatch.setattr(hunts, "_PAGES_AT_ONCE", 2)


def command(*arguments):
    call_command("hunt", *arguments, stdout=(out := io.StringIO()), stderr=io.StringIO())
    return out.getvalue().splitlines()


def test_the_command_prints_each_domain_once(store_page, tmp_path, small_pieces):
    store_page("b.test", "<p>Older stolen cards</p>", at=ago(days=2))
    store_page("b.test", "<p>Stolen cards</p>")
    store_page("b.test", "<p>Stolen cards</p>", url="http://www.b.test/")
    store_page("b.test", "<p>Stolen cards</p>", url="https://b.test/more")
    store_page("a.test", "<p>Stolen <b>cards</b></p>")
    store_page("script.test", "stolen cards", "text/javascript")
    store_page("expired.test", "<p>Stolen cards</p>", at=ago(days=31))
    store_page("bakery.test", "<p>Bread</p>")
    (path := tmp_path / "kit.yar").write_text(RULE, "utf-16")

    assert command("stolen cards") == command("--yara", str(path)) == ["a.test", "b.test"]
    assert command("stolen cards", "--assets") == ["a.test", "b.test", "script.test"]
    matches = [json.loads(line) for line in command("stolen", "--json")]
    assert [each["excerpt"]["before"] for each in matches] == ["<p>"] * 3  # the latest copy of each page
    assert command("nowhere") == []
    assert AuditEntry.objects.filter(action="hunt started", detail__contains="Text: stolen cards").count() == 2


def test_an_unchanged_page_is_found_for_as_long_as_its_last_scan_is_kept(store_page):
    last = ago(days=2)
    for name, at in [("a.test", ago(days=31)), ("a.test", last), ("b.test", ago(days=32)), ("b.test", ago(days=31))]:
        store_page(name, "<p>Stolen cards</p>", at=at)
    assert command("stolen cards") == ["a.test"]
    assert (Capture.objects.count(), HuntMatch.objects.get().collected_at) == (2, last)


@pytest.mark.parametrize(
    ("conditions", "message"),
    [
        ({}, "something to look for"),
        ({"text": " \u200b"}, "empty"),
        ({"text": "a" * 1001}, "1,000 characters"),
        ({"text": "a\0"}, "not text"),
        ({"text": "a", "yara": RULE}, "either"),
        ({"yara": "rule a {\n condition: nope }"}, "line:2"),
        ({"yara": 'include "other.yar"'}, "include"),
        ({"yara": "// nothing"}, "no rule"),
        ({"indicators": ("hello",)}, "is no analytics ID"),
        ({"labels": ("web.nope:1",)}, "not a label"),
        ({"registry": {"registered_within_days": "soon"}}, "number of days"),
        ({"registry": {"colour": "red"}}, "registrar"),
    ],
)
def test_bad_conditions_are_refused_with_the_cause(db, conditions, message):
    with pytest.raises(BadCondition, match=message):
        Conditions(**conditions).check()


def test_a_runaway_rule_ends_its_hunt_and_no_other(store_page, monkeypatch):
    monkeypatch.setattr(yara_search, "RESERVE", 0.3)
    store_page("a.test", "<p>Stolen</p>" * 10)
    hunt = run_hunt(yara=RUNAWAY)
    assert hunt.state == "failed" and "takes too long" in hunt.error
    assert run_hunt(yara=RULE).matches.get().excerpt[:3] == ["rule kit", "<p>", "Stolen"]


def test_a_rendered_page_is_searched_and_erased(store_page):
    store_page("a.test", "<p>Stolen</p>\r\n\r\n<p>More</p>", url=stored_url("rendered", "https://b.test/"))
    assert run_hunt(text="stolen more").matches.get().excerpt[2] == "Stolen More"
    erase(store_page("b.test", "<p>Bread</p>"), "officer")
    assert not HuntMatch.objects.exists()


def test_missing_and_damaged_files_are_counted(store_page, content_store):
    for name in "abc":
        store_page(f"{name}.test", "<p>Stolen</p>")
    gone, damaged, _ = Capture.objects.order_by("pk")
    (content_store / gone.file).unlink()
    (content_store / damaged.file).write_bytes(b"junk")
    hunt = run_hunt(text="stolen")
    assert (hunt.searched, hunt.unreadable, names(hunt.matches)) == (1, 2, ["c.test"])
    with pytest.raises(CommandError, match="2 more could not be read"):
        command("stolen")


def test_a_piece_counts_once_and_a_cancelled_hunt_keeps_its_matches(store_page, small_pieces):
    for number in range(6):
        store_page(f"d{number}.test", "<p>Stolen</p>")
    hunt = hunts.create(Conditions(text="stolen"), "analyst")
    second = hunts.work(hunt.pk, hunt.position)
    assert hunts.work(hunt.pk, hunt.position) is None
    assert hunts.cancel(hunt.pk, "analyst") and not hunts.cancel(hunt.pk, "analyst")
    assert hunts.work(hunt.pk, second) is None
    hunt.refresh_from_db()
    assert (hunt.state, hunt.searched, hunt.percent) == ("cancelled", 2, 33)
    assert names(hunt.matches) == ["d4.test", "d5.test"]


def test_hunts_take_turns_and_a_lost_one_is_taken_up(store_page, small_pieces, django_capture_on_commit_callbacks):
    for number in range(5):
        store_page(f"d{number}.test", "<p>Stolen</p>")
    *at_work, waiting = (hunts.create(Conditions(text="stolen"), "analyst") for _ in range(3))
    Hunt.objects.exclude(pk=waiting.pk).update(leased_until=timezone.now() + timedelta(minutes=1))
    assert hunts.must_wait(waiting.pk, waiting.position)
    assert hunts.work(at_work[0].pk, at_work[0].position) is None

    Hunt.objects.update(leased_until=ago(minutes=1), worked_at=ago(minutes=3))  # their workers have died
    with django_capture_on_commit_callbacks(execute=True):
        resume_hunts()
    work_until_idle()
    assert list(Hunt.objects.values_list("state", "searched")) == [("done", 5)] * 3


def test_conditions_on_the_registry_narrow_a_hunt(store_page):
    for name in ("a.test", "b.test", "old.test"):
        store_page(name, "<p>Stolen</p>")
    Domain.objects.update(registrar="Acme", registered_at=ago(days=2))
    Domain.objects.filter(name="old.test").update(registered_at=ago(days=200))
    Registration.objects.create(domain=Domain.objects.get(name="b.test"), holder_id="H-1", holder_phone="+31201234567")
    recent = {"registrar": "acme", "registered_within_days": "30", "zone": ".TEST"}
    assert names(run_hunt(text="stolen", registry=recent).matches) == ["a.test", "b.test"]
    assert names(run_hunt(registry={"holder_id": "h-1", "holder_phone": "0031 20 1234567"}).matches) == ["b.test"]
    assert not AuditEntry.objects.filter(detail__icontains="h-1").exists()


def test_a_page_that_is_erased_during_a_piece_leaves_no_match(store_page, monkeypatch):
    owner = store_page("a.test", "<p>Stolen</p>")
    search = hunts._search_pages

    def search_and_erase(*arguments):
        piece = search(*arguments)
        erase(owner, "officer")
        return piece

    monkeypatch.setattr(hunts, "_search_pages", search_and_erase)
    assert finish(hunts.create(Conditions(text="stolen"), "analyst")).searched == 1
    assert not HuntMatch.objects.exists()


def test_the_api_starts_reads_and_cancels(store_page, api_client_of, django_capture_on_commit_callbacks):
    store_page("a.test", "<p>Stolen</p>")
    api = api_client_of("abuse analyst", scopes=["hunt"])

    def post(path, body=None, client=api):
        return client.post(f"/api/v1{path}", body, content_type="application/json")

    with django_capture_on_commit_callbacks(execute=True):
        path = f"/hunts/{post('/hunts', {'yara': RULE}).json()['id']}"
    work_until_idle()
    assert api.get(f"/api/v1{path}").json().items() >= {"state": "done", "percent": 100, "searched": 1}.items()
    [match] = api.get(f"/api/v1{path}/matches").json()["items"]
    assert (match["domain"], match["excerpt"]["matched"]) == ("a.test", "Stolen")
    assert post(f"{path}/cancel").status_code == 409
    assert post(f"/hunts/{post('/hunts', {'text': 'x'}).json()['id']}/cancel").json()["state"] == "cancelled"
    assert "syntax error" in post("/hunts", {"yara": "rule {"}).json()["detail"]
    assert post("/hunts", {"txet": "x"}).status_code == 422
    assert post("/hunts", {"text": "x"}, api_client_of("researcher")).status_code == 403

    by_holder = {"registry": {"contact": "holder@a.test"}}
    assert post("/hunts", by_holder).status_code == 403
    private = post("/hunts", by_holder, api_client_of("abuse analyst")).json()["id"]
    assert api.get(f"/api/v1/hunts/{private}").status_code == 404
    assert len(api.get("/api/v1/hunts").json()["items"]) == 2


@pytest.mark.same_on_postgresql
def test_the_admin_shows_matches_as_text_and_guards_holders(store_page, client_of):
    store_page("a.test", "<script>alert(1)</script>=stolen")
    client = client_of("abuse analyst")
    assert "syntax error" in client.post("/admin/abuse/hunt/add/", {"yara": "rule {"}).text
    url = client.post("/admin/abuse/hunt/add/", {"text": "stolen", "contact": "holder@a.test"}).url
    assert "as soon as a worker is free" in client.get(url).text
    finish(Hunt.objects.get())
    assert "&lt;script&gt;alert(1)&lt;/script&gt;=<mark>stolen</mark>" in client.get(url).text
    assert b"a.test,https://a.test/" in client.get(f"{url}?_csv").getvalue()
    assert "Text: stolen" in client.get("/admin/abuse/hunt/").text
    assert 'value="holder@a.test"' in client.get(f"/admin/abuse/hunt/add/?like={Hunt.objects.get().pk}").text

    limited = client_of("abuse.view_hunt", "abuse.add_hunt")
    assert limited.get(url).status_code == 404
    assert "holder@a.test" not in limited.get("/admin/abuse/hunt/").text
    assert "right to see contacts" in limited.post("/admin/abuse/hunt/add/", {"text": "a", "holder_id": "H-1"}).text


@pytest.mark.full
def test_a_cluster_hunts_on_its_workers(cluster, practising, practice):
    practice.add(PracticeDomain("a.test", pages={"/": "<p>Stolen</p>"}), PracticeDomain("b.test"))
    worker = practising.start("worker", "-c", "1")
    practising.run("scan", "a.test", "b.test", "--types", "content")
    (path := practising.folder / "kit.yar").write_text(RULE)
    assert practising.run("hunt", "--yara", str(path)).stdout == "a.test\n"
    assert worker.poll() is None


def test_a_holders_phone_is_found_with_or_without_the_plus_that_a_spreadsheet_drops(load):
    load("domain,phone\na.test,+31.612345678\nb.test,31612345678\nc.test,31612345679\n")
    assert names(run_hunt(registry={"holder_phone": "+31 6 12345678"}).matches) == ["a.test", "b.test"]
