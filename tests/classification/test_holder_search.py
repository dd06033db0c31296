import pytest
from django.db import connection

from scans import holder_search
from scans.models import Domain

LIST = "/admin/scans/domain/"
HOLDERS = """domain,email,holder id,holder name,org,country,phone,verified,tech contact,expires,previous deletion
a.test,Anna@x.test,H-1,Anna Jansen,<b>Bakkerij</b>,nl,+31.201234567,no,T-77,2031-03-25,2020-01-14
b.test,bob@x.test,H-12,Bob,,se,46812345678,yes,,2031-04-01,
jansen.test
"""
PERSONAL = ("Anna", "H-1", "Bakkerij", "201234567", "unverified", "T-77", "2031-03", "2020-01-14")


@pytest.fixture(autouse=True)
def holders(load):
    load(HOLDERS)


def found(client, text):
    return " ".join(domain.name for domain in client.get(LIST, {"q": text}).context["cl"].result_list)


def test_an_analyst_searches_by_each_field(client_of):
    analyst = client_of("abuse analyst")
    searches = {
        "a.test": "h-1|anna@X.test|+31 20 123 4567|name:*jansen|org:*bakker|country:NL|verification:no|tech:t-77|"
        "expires:2031-03|deleted:2020",
        "b.test": "holder:H-12|phone:+46.812345678|expires:2031-04-01",
        "a.test b.test": "email:*@x.test",
        "a.test jansen.test": "jansen",
        "": "holder:|expires:soon|expires:2031-13",
    }
    for names, texts in searches.items():
        assert {text: found(analyst, text) for text in texts.split("|")} == dict.fromkeys(texts.split("|"), names)


def test_only_those_who_may_see_contacts_get_holder_data(client_of, api_client_of):
    pk = Domain.objects.get(name="a.test").pk

    def everything(*rights, **scopes):
        client, api = client_of(*rights), api_client_of(*rights, **scopes)
        csv = client.get(LIST, {"q": "country:nl", "_csv": 1})
        pages = client.get(f"{LIST}{pk}/change/"), api.get("/api/v1/domains"), api.get("/api/v1/domains/a.test")
        return [b"".join(csv.streaming_content).decode(), *(page.text for page in pages)]

    assert all(value in text for text in everything("abuse analyst") for value in PERSONAL)
    assert not any(value in text for text in everything("researcher") for value in PERSONAL)
    assert not any(value in text for text in everything("abuse analyst", scopes=["read"])[2:] for value in PERSONAL)
    assert "<b>Bakkerij" not in everything("abuse analyst")[1]
    researcher = client_of("researcher")
    assert [found(researcher, text) for text in ("H-1", "holder:H-1", "jansen")] == ["", "", "jansen.test"]
    assert researcher.get(LIST, {"registration__holder_id": "H-1"}).status_code == 400


def test_the_api_filters_by_holder(api_client_of):
    analyst, researcher = api_client_of("abuse analyst"), api_client_of("researcher")
    for path in ("/api/v1/domains", "/api/v1/records"):
        items = analyst.get(path, {"holder_phone": "0031201234567", "expires_at": "2031"}).json()["items"]
        assert [each["domain"] for each in items] == ["a.test"]
        assert analyst.get(path, {"expires_at": "soon"}).status_code == 400
        assert researcher.get(path, {"holder_id": "H-1"}).status_code == 403


@pytest.mark.parametrize(("field", "index"), [("contact", "domain_contact"), ("holder_phone", "registration_phone")])
def test_a_search_uses_its_index(field, index):
    if connection.vendor == "postgresql":
        connection.cursor().execute("SET LOCAL enable_seqscan = off")
    assert index in holder_search.ids_with(field, ["1"]).explain()
