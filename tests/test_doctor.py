import re

import pytest


@pytest.mark.unmigrated
def test_doctor_names_each_part_and_fails_on_a_broken_one(practising, practice):
    statuses = dict(pair[::-1] for pair in re.findall(r"^(\w+) +(\w+)", practising.run("doctor").stdout, re.M))
    assert {statuses[part] for part in ("Database", "Resolver", "Broker", "Content", "IPv6", "Clock")} == {"ok"}
    practising.env["ZONEWATCH_HOST_NAME"] = "vm"
    advice = practising.run("doctor").stdout
    assert re.search(r"^note +Mail greeting .*ZONEWATCH_HELO_NAME", advice, re.M)
    assert re.search(r"^(ok|note) +DNSSEC .*validate", advice, re.M)

    practice.stop_resolver()
    practising.env |= {
        "ZONEWATCH_BROKER_URL": f"redis+socket://{practising.folder}/none",
        "ZONEWATCH_DATABASE_URL": f"postgresql:///none?host={practising.folder}",
        "ZONEWATCH_CONTENT_STORE": "/dev/null/content",
    }
    assert "see database, resolver, broker, content store" in practising.run("doctor", expect=1).stderr
