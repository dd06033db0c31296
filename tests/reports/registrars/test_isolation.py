"""Every page and route, present and future, as one registrar against another's data."""

import re
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from django.contrib.auth.models import Group
from django.db import connection
from django.test import Client
from django.urls import URLResolver, get_resolver
from django.utils.regex_helper import normalize

from abuse import verdicts
from abuse.models import Case, CaseUrl
from abuse.suspicious.reporting import report_text
from core.registrars import set_access
from crawlerproject.api import api
from reports.counts.snapshots import take_snapshot
from scans.models import Domain
from tests.support.sites import BAKERY, OTHER_PHISHING, PHISHING

OWN_PATHS = ("/registrar/", "/api/v1/registrar/")
# Each stands in the data, and none in a request: a page may repeat what it was asked for.
SECRETS = ["rival-shop", "rivalpath", "Rival Registrar", "reporter-rita", "note-of-the-analyst", "analyst-anna"]
SECRETS += ["waiting-path", "dismissed-path", "undecided-path", "holder@", "abuse.phishing", "abuse.flagged"]
ASKED_FOR = "rival.test"
FILTERED = "?_csv=1&q=rival&registrar=Rival+Registrar"


@pytest.fixture
def zone(add_domains, scan_site, caplog):
    """Acme has a confirmed, a dismissed and an undecided case. Its rival has two confirmed ones."""
    caplog.set_level("ERROR", "django.request")
    add_domains("own.test", "dismissed.test", "undecided.test", registrar="Acme", contact="holder@mail.test")
    rival, _ = add_domains(ASKED_FOR, "rival-shop.test", registrar="Rival Registrar", contact="holder@mail.test")

    def report(name, path, verdict=None, page=PHISHING):
        report_text(url := f"http://{name}/{path}", "reporter-rita")
        scan_site(name, BAKERY, others={url: page})
        if verdict:
            assert verdicts.decide_domains([name], verdict, "analyst-anna", "note-of-the-analyst")

    report(ASKED_FOR, "rivalpath", "confirmed")
    report("rival-shop.test", "rivalpath", "confirmed")
    report("own.test", "confirmed-path", "confirmed")
    report("own.test", "waiting-path", page=OTHER_PHISHING)
    report("dismissed.test", "dismissed-path", "dismissed", OTHER_PHISHING)
    report("undecided.test", "undecided-path")
    take_snapshot()
    return SimpleNamespace(rival=rival, case=Case.objects.get(domain=rival))


def paths(samples, patterns=None, prefix=""):
    """Yields every URL pattern, filled in with each of the samples that fits it."""
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        regex = prefix + entry.pattern.regex.pattern.removeprefix("^")
        if isinstance(entry, URLResolver):
            yield from paths(samples, entry.url_patterns, regex)
            continue
        template, names = normalize(regex)[0]
        for group in (samples, ["scans", "00000000-0000-0000-0000-000000000001", "2026-01-01"]):
            filled = {template % dict.fromkeys(names, sample) for sample in group}
            if fitting := sorted(f"/{path}" for path in filled if re.match(regex, path)):
                yield from fitting
                break
        else:
            pytest.fail(f"add a sample value that fits {regex}")


@contextmanager
def tables_written():
    written = set()

    def note(execute, sql, *arguments):
        written.update(re.findall(r'^(?:INSERT|UPDATE|DELETE).*?"(\w+)', sql))
        return execute(sql, *arguments)

    with connection.execute_wrapper(note):
        yield written


def body(response):
    return response.getvalue().decode(errors="replace")


def secrets_in(response, asked=""):
    text = body(response) + str(response.headers)
    return {secret for secret in [*SECRETS, ASKED_FOR] if secret in text and secret not in asked}


def test_no_page_or_route_gives_away_anything(zone, registrar_client):
    client = registrar_client("Acme", is_staff=True, is_superuser=True)
    client.user.groups.set(Group.objects.all())
    every_path = list(paths([ASKED_FOR, zone.rival.pk, zone.case.pk]))
    assert {"/metrics", f"/api/v1/cases/{zone.case.pk}", f"/registrar/domains/{ASKED_FOR}/"} < set(every_path)
    stranger, opened = Client(), set()
    lists = set(every_path) & set(paths([10**9]))  # which have no parameter

    for path in every_path:
        if path == "/accounts/logout/":
            continue
        for method, query in [("GET", ""), ("POST", ""), *([("GET", FILTERED)] if path in lists else [])]:
            with tables_written() as written:
                response = client.generic(method, path + query)
            assert not secrets_in(response, path), (method, path, query)
            assert response.status_code < 500 or path == "/readyz", (method, path)
            if path.startswith(OWN_PATHS):
                opened |= {path} if response.status_code == 200 else set()
            elif not path.startswith("/accounts/"):
                assert written <= {"core_token"}, (method, path)  # when it was last used
                if response.status_code < 300:
                    assert stranger.generic(method, path + query).status_code == response.status_code, (method, path)

    assert {"/registrar/", "/registrar/faults.csv", "/registrar/cases/", "/api/v1/registrar/cases"} < opened
    assert client.get("/registrar/").status_code == 200  # so no request was refused for a lost session


def test_anothers_token_is_neither_shown_nor_revoked(registrar_client):
    client, token = registrar_client("Acme"), registrar_client("Rival Registrar").token
    assert token.prefix not in client.get("/registrar/tokens/").text
    assert client.post(f"/registrar/tokens/{token.pk}/revoke/").status_code == 404


def test_the_secrets_are_there_for_staff_to_find(zone, admin_client, api_client_of):
    staff = api_client_of("admin")
    pages = [admin_client.get(f"/admin/abuse/case/{case.pk}/change/") for case in Case.objects.all()]
    pages += [staff.get("/api/v1/domains"), staff.get("/api/v1/records")]
    assert set().union(*map(secrets_in, pages)) == {*SECRETS, ASKED_FOR}


def test_its_own_domains_show_only_what_was_confirmed(zone, registrar_client):
    client = registrar_client("Acme")
    for name in ("own.test", "dismissed.test", "undecided.test"):
        for path in (f"/registrar/domains/{name}/", f"/api/v1/registrar/domains/{name}"):
            response = client.get(path)
            assert (response.status_code, secrets_in(response)) == (200, set()), path
            assert ("hishing" in response.text) == (path == "/registrar/domains/own.test/"), path

    [case] = client.get("/api/v1/registrar/cases").json()["items"]
    assert (case["domain"], case["abuse"], case["state"]) == ("own.test", "phishing", "confirmed")
    assert [url["url"] for url in case["urls"]] == ["http://own.test/confirmed-path"]
    for path in ("cases/", "cases.csv", "domains/own.test/"):
        assert "own[.]test/confirmed-path" in body(client.get(f"/registrar/{path}"))

    # A main page that led to the rival's name.
    elsewhere = {"url": "http://rival-shop.test/pay", "site": "http://rival-shop.test/", "source": "scan"}
    CaseUrl.objects.filter(case=case["id"], verdict="confirmed").update(**elsewhere)
    assert client.get("/api/v1/registrar/cases").json()["items"][0]["urls"][0]["url"] == "http://own.test/"

    verdicts.reverse([case["id"]], "analyst-anna")
    assert client.get("/api/v1/registrar/cases").json()["items"] == []


def test_anothers_domain_looks_like_an_unknown_name(zone, registrar_client):
    client = registrar_client("Acme")
    for pattern in ("/registrar/domains/{}/", "/api/v1/registrar/domains/{}"):
        replies = [client.get(pattern.format(name)) for name in (ASKED_FOR, "unknown.test", "not a name")]
        assert {reply.status_code for reply in replies} == {404}
        assert len({re.sub(r'value="\w{64}"', "", reply.text) for reply in replies}) == 1  # but for the CSRF token


def test_a_case_follows_a_transfer_and_not_a_new_holder(zone, registrar_client):
    acme, rival = registrar_client("Acme"), registrar_client("Rival Registrar")

    def cases(client):
        return {case["domain"] for case in client.get("/api/v1/registrar/cases").json()["items"]}

    Domain.objects.filter(name="own.test").update(registrar="Rival Registrar")
    assert (cases(acme), cases(rival)) == (set(), {"own.test", ASKED_FOR, "rival-shop.test"})
    Domain.objects.filter(name=ASKED_FOR).update(active=False)  # as a suspended name is
    assert "rivalpath" in rival.get(f"/registrar/domains/{ASKED_FOR}/").text
    Case.objects.filter(domain__name="own.test").update(former_holder=True)
    assert cases(rival) == {ASKED_FOR, "rival-shop.test"}


def test_turning_it_off_shuts_out_every_session_and_token(registrar_client):
    client = registrar_client("Acme", is_staff=True, is_superuser=True)
    set_access(False, "test")
    routes = [path for path in api.document["paths"] if path.startswith(OWN_PATHS)]
    assert len(routes) > 4
    for path in routes:
        response = client.get(path.replace("{name}", "a.test"))
        assert (response.status_code, "turned off" in response.text) == (403, True)
    assert client.get("/api/v1/domains").status_code == 403
    assert "turned off" in client.get("/registrar/faults.csv", follow=True).text
    for path in paths(["a.test", 1]):
        if path.startswith("/registrar/"):
            client.force_login(client.user)
            assert (client.get(path).url, client.get(path).status_code) == ("/admin/login/", 404)
