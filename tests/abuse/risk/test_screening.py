import json
import socket

import pytest
from django.core.management import CommandError
from django.db import connection
from django.test.utils import CaptureQueriesContext

from classification.classifiers.abuse_registration_risk import WITHHELD
from tests.abuse.risk.registrations import decide, output, row, shown, table

RISK = "abuse.registration_risk"


def screened(tmp_path, text, *options):
    (path := tmp_path / "names").write_text(text)
    return [json.loads(line) for line in output("screen", str(path), *options).splitlines()]


def test_screen_scores_as_an_import_does_with_no_write_and_no_network(campaign, register, tmp_path, monkeypatch):
    rows = [row("next", email="crook@mail.test"), row("paypal-login"), row("bakery", email="baker@mail.test")]
    rows += [row(f"garden{n}", holder_id="H1", registrar="One") for n in range(12)]
    with CaptureQueriesContext(connection) as queries, monkeypatch.context() as patch:
        patch.delattr(socket, "socket")
        results = screened(tmp_path, table(rows))
    assert all(query["sql"].lstrip().startswith("SELECT") for query in queries)
    assert [each["domain"] for each in results] == [each["domain"] for each in rows]
    fired = [{name for name, value in each["labels"].items() if value is True} for each in results[:3]]
    assert fired == [{RISK, "abuse.flagged"}, {"abuse.lookalike", "abuse.flagged"}, set()]
    assert results[2]["labels"]["abuse.generated_name"] is False
    register(*rows)
    for each in results:
        imported = shown(each["domain"].removesuffix(".test"))
        assert imported.items() <= each["labels"].items()
    assert screened(tmp_path, table(rows)) == results


def test_screen_reads_bare_labels_and_says_what_it_cannot_read(db, tmp_path):
    assert [each["domain"] for each in screened(tmp_path, "bücher\nshop\n", "--zone", "test")] == [
        "xn--bcher-kva.test",
        "shop.test",
    ]
    with pytest.raises(CommandError, match="holds no domain names"):
        screened(tmp_path, "")


def test_a_name_that_just_left_the_zone_is_caught_on_expiry(load, tmp_path):
    load(["a.test", "b.test"], zone="test")
    load(["a.test"], zone="test")
    [result] = screened(tmp_path, "b.test\n")
    assert "deletion of its previous registration" in result["labels"][f"{RISK}_reasons"][0]


def test_an_abuser_who_applies_for_the_deleted_name_again_is_known(load, tmp_path):
    load(table([row("kit", 90, email="crook@mail.test"), row("other", 90)]), zone="test")
    decide(["kit"])
    load(table([row("other", 90)]), zone="test")
    for address, is_risky in (("crook@mail.test", True), ("buyer@mail.test", False)):
        [result] = screened(tmp_path, table([row("kit", None, email=address)]))
        assert result["labels"][RISK] is is_risky


def test_a_name_with_no_date_is_screened_as_registered_now(db, tmp_path):
    brand, random = (each["labels"] for each in screened(tmp_path, "paypal.test\nxkqzjwpvbtrh.test\n"))
    assert brand["abuse.lookalike"] is random["abuse.generated_name"] is True


def test_the_api_screens_names_and_objects(campaign, api_client_of):
    def post(client, *domains):
        return client.post("/api/v1/screen", {"domains": domains}, content_type="application/json")

    analyst = api_client_of("abuse analyst")
    application = {"domain": "next.test", "registrant": {"email": "crook@mail.test", "phone": "?!"}}
    answer = post(analyst, "www.bakery.test", "bad_\0", application).json()
    assert [(each["domain"], each["labels"][RISK]) for each in answer["items"]] == [
        ("bakery.test", False),
        ("next.test", True),
    ]
    assert [number for number, _ in answer["problems"]] == [2, 3]
    [item] = post(api_client_of("abuse analyst", scopes=["screen"]), application).json()["items"]
    assert item["labels"][f"{RISK}_reasons"] == [WITHHELD]
    assert post(api_client_of("researcher"), application).status_code == 403
    for bad in ("bad_", {}, {"domain": "a.test", "created": "01/02/2026"}):
        assert post(analyst, bad).status_code == 400
    assert post(analyst, *["a.test"] * 1001).status_code == 422
