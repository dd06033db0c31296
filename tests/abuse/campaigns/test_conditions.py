import pytest
from django.utils import timezone

from abuse.campaigns.conditions import Conditions
from abuse.campaigns.selection import Selection
from classification.profiles import Current, KeptFinding, Sources, Stamp, label_owners
from tests.abuse.campaigns.conftest import NEW, OLD

CORE = Selection(ranges=("wordpress <6.4.3",))
PLUGIN = Selection(ranges=("forms <2",))
SERVER = Selection(ranges=("apache <2.4.50",))
LAME = Selection(findings=("dns.lame_server",))


def answer(selection, labels, findings=()):
    results = {label_owners()[name].classifier: Stamp(1, 1) for name in labels} | {"dns_delegation": Stamp(1, 1)}
    values = {name: value for name, value in labels.items() if value is not None}
    found = [KeptFinding(code, "error", "", "dns_delegation") for code in findings]
    under = {PLUGIN: "content.plugins", SERVER: "web.server"}.get(selection, "content.cms")
    return Conditions(selection).hold(Current(timezone.now(), values, found, Sources(results)), [under])


@pytest.mark.parametrize(
    ("selection", "labels", "expected"),
    [
        (CORE, OLD, True),
        (CORE, NEW, False),
        (CORE, {"content.cms": "drupal"}, False),
        (CORE, {"content.cms": "wordpress"}, None),  # it hides its version
        (CORE, {}, None),
        (CORE, {"content.cms": None, "web.status": "error"}, None),
        (CORE, {"content.cms": None, "web.status": "no_address"}, None),
        (CORE, {"content.cms": None, "web.status": "ok", "content.type": "placeholder"}, None),
        (PLUGIN, {"content.plugins": ["other"], "web.status": "ok"}, False),
        (PLUGIN, {"content.plugins": ["other"], "web.status": "error"}, None),
        (SERVER, {"web.server": None, "web.status": "ok"}, None),
        (Selection(labels=("tls.status:expired",)), {"tls.status": "valid", "web.status": "error"}, False),
        (Selection(labels=("web.status:error",)), {"web.status": "blocked"}, None),
        (Selection(labels=("content.cms_version:6.4.2",)), {"content.cms": "wordpress"}, None),
        (LAME, {"dns.status": "ok"}, False),
        (LAME, {"dns.status": "unreachable"}, None),
        (Selection(ranges=CORE.ranges, labels=("tls.status:expired",)), NEW, False),
        (Selection(ranges=CORE.ranges, labels=("tls.status:expired",), match_any=True), NEW, None),
    ],
)
def test_only_what_was_seen_counts_as_fixed(selection, labels, expected):
    assert answer(selection, labels) is expected


def test_a_finding_holds_while_it_is_found():
    assert answer(LAME, {"dns.status": "ok"}, LAME.findings) is True
