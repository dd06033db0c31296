import json

import pytest
from django.core.management import CommandError, call_command

from abuse.models import Case
from abuse.suspicious.reporting import report_text

pytestmark = pytest.mark.same_on_postgresql


def test_the_command_lists_and_decides(scan_site, capsys):
    def run(*arguments):
        call_command("cases", *map(str, arguments))
        return [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    scan_site("a.test")
    scan_site("b.test")
    first, second = run()
    expected = {"domain": "a.test", "state": "open", "verdict": None, "urls": ["http://a.test/"], "mitigated_at": None}
    assert first.items() >= expected.items()
    assert run("confirm", first["id"]) == run("confirm", first["id"]) == run("--domain", "A[.]test")
    run("dismiss", second["id"])
    assert [(each["state"], each["verdict"]) for each in run()] == [("confirmed",) * 2, ("closed", "dismissed")]
    wrong = [(["dismiss", first["id"]], 1), (["confirm", 10**30], 1), (["confirm"], 2), (["--domain", "a b"], 2)]
    for arguments, code in wrong:
        with pytest.raises(CommandError) as error:
            run(*arguments)
        assert error.value.returncode == code


def test_the_api_lists_reads_and_decides_what_was_read(scan_site, api_client_of):
    scan_site("a.test")
    api = api_client_of("abuse analyst", scopes=["cases", "verdicts"])
    path = f"/api/v1/cases/{Case.objects.get().pk}"
    assert [each["domain"] for each in api.get("/api/v1/cases?state=open&domain=a.test").json()["items"]] == ["a.test"]
    assert api.get("/api/v1/cases?state=closed").json()["items"] == []
    read = api.get(path).json()
    assert read["pages"][0]["signals"] == ["phishing"] and "PayPal" in " ".join(read["reasons"])
    report_text("http://a.test/late", "ann")

    def decide(client=api, **more):
        body = {"verdict": "confirmed", "seen": read["seen"], "origin": "hacked"} | more
        return client.post(f"{path}/verdict", body, content_type="application/json")

    assert decide(api_client_of("admin", scopes=["cases"])).status_code == 403
    assert decide(pages=[0]).status_code == 400
    after = decide().json()
    assert (after["state"], after["origin"], after["needs_verdict"]) == ("confirmed", "hacked", True)
    assert {page["url"]: page["verdict"] for page in after["pages"]}["http://a.test/late"] == ""
    assert decide().status_code == 409
    assert api_client_of("researcher", scopes=["cases"]).get(path).status_code == 403
