"""The `standards` scan in the task graph."""

import json

import pytest

from demo.practice import PracticeDomain, PracticeMail, addresses
from frontier.models import OptOut
from reports.counts.measures import as_text, label_measures
from reports.counts.vocabulary import is_known
from scans.models import Observation
from scans.scan_types import scan_types
from schedules.operations import controls

pytestmark = pytest.mark.same_on_postgresql

SECURITY_TXT = {"/.well-known/security.txt": "Contact: mailto:a@a.test\nExpires: 2099-01-01T00:00:00Z\n"}
DOMAIN = PracticeDomain("a.test", mail=[PracticeMail(addresses=[addresses.MAIL_V6])], pages=SECURITY_TXT)


def test_its_labels_reach_the_score_the_history_and_the_open_statistics(
    scanner, practice, settings, tmp_path, admin_client
):
    (tmp_path / "vrps.csv").write_text("ASN,IP Prefix,Max Length\nAS1,198.51.100.0/24,24\n")
    (tmp_path / "routes.txt").write_text("198.51.100.0/24 2\n")
    settings.ZONEWATCH_RPKI_VRPS = [str(tmp_path / "vrps.csv")]
    settings.ZONEWATCH_RPKI_ROUTES = [str(tmp_path / "routes.txt")]
    practice.add(DOMAIN)
    labels = scanner.scan("a.test", types=list(scan_types()))["a.test"]["labels"]
    assert (labels["web.security_txt"], labels["rpki.web"], labels["standards.routing"]) == ("valid", "invalid", 60)
    assert len({each.url for each in practice.requests}) == len(practice.requests)  # robots.txt was not asked again
    ((entry,),) = Observation.objects.filter(kind="labels").with_json()
    history = json.loads(entry)["labels"]
    assert (history["standards.score"], history["rpki.web"]) == (labels["standards.score"], "invalid")
    counted = [name for name, measure in label_measures().items() if measure.scan_type in ("standards", "")]
    assert not [name for name in counted if name in labels and not is_known(name, as_text(labels[name]))]
    page = admin_client.get("/admin/scans/domain/a.test/change/").text
    assert "198.51.100.0/24" in page and "publish a ROA that matches" in page
    assert "Score for routing" in admin_client.get("/admin/reports/snapshot/topic/standards/").text
    assert scanner.scan("a.test", types=["dns"])["a.test"]["labels"]["standards.score"] == labels["standards.score"]


@pytest.mark.parametrize(
    ("restraint", "ports"),
    [
        ({"domain": "a.test", "protocol": "web"}, {25, 53}),
        ({"domain": "a.test", "protocol": "dns"}, {25, 443}),
        ({"network": "2001:db8::25/128", "protocol": "standards"}, {53, 443}),
        ("smtp", {53, 443}),
    ],
)
def test_it_keeps_away_from_what_has_opted_out_or_is_paused(scanner, practice, restraint, ports):
    practice.add(DOMAIN)
    if isinstance(restraint, str):
        controls.pause(restraint, "test")
    else:
        OptOut.objects.create(**restraint)
    record = scanner.scan("a.test", types=["standards"])["a.test"]
    assert {each.port for each in practice.connections} == ports
    assert (record["scans"]["standards"]["status"], record["findings"]) == ("done", [])
