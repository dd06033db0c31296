import io
import json
import random
from contextlib import suppress
from string import Template

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from abuse import notice_templates, notices
from abuse.models import Hoster, NoticeSettings, NoticeTemplate, Registrar
from abuse.models.cases import Abuse, Origin
from abuse.parties import addressees, hosters, registrar_import
from abuse.parties import rdap as rdap_client
from scans.importers.rows import Unreadable
from scans.models import Registration
from tests.support.rdap import entity, network

pytestmark = pytest.mark.same_on_postgresql


@pytest.mark.parametrize(
    ("answer", "email"),
    [
        (network(entity("technical", "noc@h.test"), entity("abuse", "abuse@h.test")), "abuse@h.test"),
        (network(entity("registrant", "ceo@h.test", entities=[entity("abuse", "abuse@h.test")])), "abuse@h.test"),
        (network(entity("abuse", "a@h.test\r\nBcc: b@else.test", "second@h.test")), "second@h.test"),
        (network(entity("technical", "noc@h.test")), ""),
        (404, ""),
    ],
)
def test_rdap_gives_only_an_abuse_contact(rdap, answer, email):
    rdap.answers = {"192.0.2.1": answer, "2001:db8::1": answer}
    client = rdap_client.Client(rdap.url)
    assert [client.look_up(address).email for address in rdap.answers] == [email, email]
    assert client.look_up("198.51.100.1").email == ""
    assert rdap.paths == ["/ipv4.json", "/rir/ip/192.0.2.1", "/ipv6.json", "/rir/ip/2001:db8::1"]


@pytest.mark.parametrize(
    "answer", [429, 500, b"<html>", b"[" * 100_000, {"errorCode": 500}, b" " * 2**21], ids=range(6)
)
def test_an_rdap_failure_is_not_an_absent_contact(rdap, answer):
    rdap.answers["192.0.2.1"] = answer
    with pytest.raises(rdap_client.LookupFailed):
        rdap_client.Client(rdap.url).look_up("192.0.2.1")


def test_a_damaged_rdap_answer_gives_a_plain_address_or_a_failure(rdap):
    generator = random.Random(1)
    whole = json.dumps(network(entity("abuse", "abuse@h.test"), country="NL"))
    pieces = ["{}", '"text"', '"4.0"', '"NL"', '["abuse"]', '"abuse@h.test"', '"email"', "[]"]
    client = rdap_client.Client(rdap.url)
    for _ in range(40):
        damaged = whole.replace(generator.choice(pieces), generator.choice([*pieces, "null", "7", '"\\u0000"']))
        rdap.answers["192.0.2.1"] = damaged.encode()
        with suppress(rdap_client.LookupFailed):
            found = client.look_up("192.0.2.1")
            assert found.email in ("", "abuse@h.test") and found.country.isprintable()


def test_rdap_is_asked_only_once_allowed_and_once_for_an_address(confirm, rdap, admin_client):
    rdap.answers["192.0.2.1"] = network(entity("abuse", "abuse@hoster.test"))
    cases = [confirm("a.test"), confirm("b.test")]
    url = f"/admin/abuse/noticesettings/{NoticeSettings.objects.get().pk}/change/"
    form = {"language": "en", "rdap_bootstrap_url": f"{rdap.url}ipv4.json"}
    admin_client.post(url, form)
    hosters.look_up(cases)
    assert rdap.paths == [] and "not allowed" in addressees.find(cases[0], "hoster")[0].problem
    admin_client.post(url, form | {"ask_rdap": "on"})
    hosters.look_up(cases)
    assert rdap.paths == ["/ipv4.json", "/rir/ip/192.0.2.1"]
    assert [hoster.email for hoster in Hoster.objects.all()] == ["abuse@hoster.test"] * 2


def test_the_language_follows_the_country_then_the_default(confirm):
    case = confirm()
    registration = Registration.objects.create(domain=case.domain)

    def greeting(country, default):
        Registration.objects.filter(pk=registration.pk).update(holder_country=country)
        NoticeSettings.objects.update(language=default)
        return notices.draft(case).body.partition("\n")[0]

    assert greeting("MX", "nl") == "Buenos días:"
    assert greeting("Germany", "en") == "Guten Tag,"
    assert greeting("US", "nl") == "Hello,"
    assert (greeting("BE", "en"), greeting("BE", "fr")) == ("Goedendag,", "Bonjour,")
    assert greeting("", "nl") == greeting("IT", "nl") == greeting("Atlantis", "nl") == "Goedendag,"
    assert greeting("JP", "sv") == "Hello,"
    NoticeTemplate.objects.filter(language="de").update(active=False)
    assert greeting("DE", "fr") == "Bonjour,"


def test_an_admin_adds_a_language(confirm, admin_client):
    case = confirm()
    Registration.objects.create(domain=case.domain, holder_country="IT")
    form = {"kind": notices.draft(case).kind, "language": "it", "subject": "Abuso di $domain", "body": "$address"}
    assert "There is no $address" in admin_client.post("/admin/abuse/noticetemplate/add/", form).text
    assert admin_client.post("/admin/abuse/noticetemplate/add/", form | {"body": "$url"}).status_code == 302
    assert "already exists" in admin_client.post("/admin/abuse/noticetemplate/add/", form | {"body": "$url"}).text
    assert notices.draft(case).subject == "Abuso di a[.]test"
    english = NoticeTemplate.objects.get(kind="hacked", language="en")
    assert admin_client.get(f"/admin/abuse/noticetemplate/{english.pk}/delete/").status_code == 403


def test_each_translation_says_what_the_english_text_does(db):
    def placeholders(template):
        return set(Template(f"{template.subject} {template.body}").get_identifiers())

    assert set(NoticeTemplate.objects.values_list("language", flat=True)) == {"de", "en", "es", "fr", "nl"}
    for template in NoticeTemplate.objects.all():
        assert notice_templates.syntax_error(template.kind, f"{template.subject} {template.body}") == ""
        assert placeholders(template) == placeholders(notice_templates.find(template.kind)), template
        assert set(notice_templates.words(template.language)) >= {*Abuse.values, *Origin.values, "case", "not_known"}


def registrars():
    return list(Registrar.objects.values_list("name", "address", "language"))


@pytest.mark.parametrize(
    "content",
    [
        'registrar,email,language\n"Müller, Söhne",abuse@m.test,de\nOne,abuse@one.test,\n'.encode(),
        "Our registrars\r\n\r\nLanguage;Name;E-mail;Abuse e-mail\r\nDeutsch;Müller, Söhne ;x@m.test;abuse@m.test\r\n"
        ";One;y@one.test;Desk <abuse@one.test>\r\n;;;\r\n".encode("cp1252"),
        "Registrar\tAddress\tLanguage\nMu\u0308ller, Söhne\tabuse@m.test\tde-AT\nOne\tabuse@one.test\n".encode(
            "utf-16"
        ),
    ],
    ids=["plain", "excel", "utf-16"],
)
def test_registrars_are_imported_and_a_second_time_changes_nothing(admin_client, add_domains, content):
    add_domains("a.test", registrar="One")
    for summary in ("2 added", "2 unchanged"):
        file = SimpleUploadedFile("registrars.csv", content)
        page = admin_client.post("/admin/abuse/registrar/import/", {"file": file}, follow=True).text
        assert summary in page and "No domain has these registrars (1)" in page
        assert registrars() == [("Müller, Söhne", "abuse@m.test", "de"), ("One", "abuse@one.test", "")]


def test_an_import_changes_only_what_it_gives(db):
    Registrar.objects.create(name="One", address="old@one.test", language="nl")
    Registrar.objects.create(name="Two", address="abuse@two.test")
    registrar_import.save(registrar_import.read(io.BytesIO(b"name,email\nONE,new@one.test")), "admin")
    assert registrars() == [("One", "new@one.test", "nl"), ("Two", "abuse@two.test", "")]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("Two,a@two.test b@two.test,", "Line 3: .* not one e-mail address"),
        ("Two,a@two.test,Klingon", "Line 3: .* not a language"),
        ("one,other@one.test,", "Line 3: .* listed before"),
        (",a@two.test,", "Line 3: the registrar's name is missing"),
        ("\n" * 20_000, "more than 20,000 lines"),
    ],
    ids=range(5),
)
def test_a_wrong_row_is_named(rows, message):
    with pytest.raises(Unreadable, match=message):
        registrar_import.read(io.BytesIO(f"name,email,language\nOne,abuse@one.test,\n{rows}".encode()))
