from dataclasses import replace

from classification.classifiers.net_forbidden import classify_dns, classify_web
from classification.registry import classifiers
from classification.runner import Runner
from scans.probes.connector import ConnectorRefusal
from scans.probes.dns.facts import DnsFacts
from scans.probes.smtp.facts import SmtpFacts
from tests.classification.classifiers.web_facts import facts

INWARD = ConnectorRefusal("forbidden_address", "a.test", "10.0.0.1", 80)


def test_each_place_is_named_once():
    refusals = (INWARD, replace(INWARD, port=443), ConnectorRefusal("forbidden_port", "a.test", "", 8080))
    address, port = classify_web(replace(facts(), refusals=refusals)).findings
    assert address.message.startswith("The website leads to 10.0.0.1 (a.test). Nothing was sent")
    assert (address.code, port.code) == ("net.forbidden_address", "net.forbidden_port")


def test_our_own_limits_are_no_finding():
    refusals = (replace(INWARD, kind="no_route"), replace(INWARD, kind="opted_out"))
    assert classify_dns(DnsFacts("ok", refusals=refusals)).findings == ()


def test_a_scan_of_one_type_leaves_the_others_findings():
    wanted = [each for name, each in classifiers().items() if name.startswith("net_forbidden")]
    results = Runner().run({SmtpFacts: SmtpFacts("listed", refusals=(INWARD,))}, wanted)
    assert {name: len(each.findings) for name, each in results.items() if each.determined} == {"net_forbidden_mail": 1}
