import json

import pytest

from abuse import verdicts
from abuse.models import Case, Feed, Report
from abuse.suspicious.background import report_piece, store_list
from abuse.suspicious.feeds import fetch_feed
from abuse.suspicious.reporting import ReportingResult, match_text

pytestmark = pytest.mark.same_on_postgresql

LIST = "url,threat\nhttp://a.test/x.exe,malware_download\nhttp://b.test/login,\n"


@pytest.fixture(autouse=True)
def zone(add_domains):
    add_domains("a.test", "b.test")


def test_a_feeds_kind_of_threat_is_shown_and_proposed(tmp_path, admin_client):
    (tmp_path / "feed").write_text(LIST)
    fetch_feed(Feed.objects.create(name="Feed", address=str(tmp_path / "feed"), every_minutes=60, abuse="phishing"))
    page = admin_client.get(f"/admin/abuse/case/{Case.objects.get(domain__name='a.test').pk}/change/").text
    assert ">malware_download</span>" in page and '<option value="malware" selected>' in page
    verdicts.decide_domains(["a.test", "b.test"], "confirmed", "analyst")
    assert dict(Case.objects.values_list("domain__name", "abuse")) == {"a.test": "malware", "b.test": "phishing"}


def test_a_long_list_keeps_it_too():
    outcome = ReportingResult()
    report_piece(store_list(match_text(LIST, outcome), [], outcome, "ann", "").pk)
    assert sorted(Report.objects.values_list("threat", flat=True)) == ["", "malware_download"]


def test_xarf_through_the_api(api_client_of):
    def post(body):
        return api_client_of("abuse analyst").post("/api/v1/xarf-reports", json.dumps(body), "application/json")

    report = {"xarf_version": "4.2.0", "type": "phishing", "url": "https://a.test/x", "cloned_site": "https://b.test/"}
    assert post(report).json()["reports"] == [{"domain": "a.test", "url": "https://a.test/x"}]
    assert Report.objects.get().threat == "phishing"
    assert post({"url": "https://b.test/"}).status_code == post({"xarf_version": 4}).status_code == 400
