import pytest


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DELAY", "soon"),
        ("DELAY", "-1"),
        ("RESOLVERS", "resolver.example"),
        ("ALLOW_NETWORKS", "10.0.0.0/33"),
        ("CA_BUNDLE", "/no/such/file"),
        ("DATABASE_URL", "mysql://localhost/zone"),
        ("BROKER_URL", "amqp://localhost"),
    ],
)
def test_a_bad_setting_stops_start_up_and_is_named(installation, name, value):
    installation.env[f"ZONEWATCH_{name}"] = value
    result = installation.run("--help", expect=1)
    assert f"ZONEWATCH_{name}" in result.stderr
    assert "Traceback" not in result.stderr
