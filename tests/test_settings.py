import re

import pytest

from tests.support.installation import ROOT


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DELAY", "soon"),
        ("DELAY", "-1"),
        ("HELO_NAME", "vm"),
        ("RESOLVERS", "resolver.example"),
        ("ALLOW_NETWORKS", "10.0.0.0/33"),
        ("CA_BUNDLE", "/no/such/file"),
        ("DATABASE_URL", "mysql://localhost/zone"),
        ("BROKER_URL", "amqp://localhost"),
    ],
)
@pytest.mark.unmigrated
@pytest.mark.same_on_postgresql
def test_a_bad_setting_stops_start_up_and_is_named(installation, name, value):
    installation.env[f"ZONEWATCH_{name}"] = value
    result = installation.run("--help", expect=1)
    assert f"ZONEWATCH_{name}" in result.stderr
    assert "Traceback" not in result.stderr


def test_the_manual_lists_every_setting():
    source = "".join(path.read_text() for path in (ROOT / "crawlerproject").glob("*.py"))
    read = set(re.findall(r'\b(?:env\.\w+|text)\("([A-Z_]+)"', source))
    assert set(re.findall(r"^\| `ZONEWATCH_(\w+)`", (ROOT / "docs/settings.md").read_text(), re.M)) == read
