import gzip
import ipaddress
import json
import os
import random
import time

import pytest

from scans.importers.rows import Unreadable
from scans.probes.standards.facts import StandardsFacts
from scans.probes.standards.route_files import read_routes, read_vrps
from scans.probes.standards.rpki import RouteValidator
from tests.scans.probes.standards.scanning import judge
from tests.support.dns_facts import NAME, dns_facts, host

VRPS = [
    (64500, "192.0.2.0/23", 24),
    (64500, "198.51.100.0/22", 22),
    (0, "203.0.113.0/24", 24),
    (7, "2001:db8::/32", 48),
]
ROUTES = [("192.0.2.0/24", 64500), ("192.0.3.0/24", 64501), ("198.51.100.0/22", 64500), ("198.51.101.0/24", 64500)]
ROUTES += [("203.0.113.0/24", 0), ("2001:db8:1::/48", 7), ("100.64.0.0/10", 9), ("0.0.0.0/0", 9)]
EXPECTED = {
    "192.0.2.1": "valid",
    "192.0.3.1": "invalid",  # another origin
    "198.51.100.1": "valid",
    "198.51.101.1": "invalid",  # too specific
    "203.0.113.1": "invalid",  # AS 0
    "2001:db8:1::1": "valid",
    "100.64.0.1": "not_found",
    "10.0.0.1": None,
}


def lines(head, form, rows):
    return head + "".join(form.format(*row) + "\n" for row in rows)


VRP_FORMS = {
    "routinator csv": lines("ASN,IP Prefix,Max Length,Trust Anchor\n", "AS{},{},{},ripe", VRPS),
    "csvcompat": lines('"ASN","IP Prefix","Max Length","Trust Anchor"\r\n', '"{}","{}","{}","ripe"\r', VRPS),
    "csvext": lines("URI,ASN,IP Prefix,Max Length,Not Before,Not After\n", "rsync://a/b.roa,AS{},{},{},x,y", VRPS),
    "routinator json": json.dumps({"roas": [{"asn": f"AS{a}", "prefix": p, "maxLength": m} for a, p, m in VRPS]}),
    "rpki-client json": json.dumps(
        {"metadata": {"roas": 4}, "roas": [{"asn": a, "prefix": p, "maxLength": m, "expires": 1} for a, p, m in VRPS]}
    ),
}
ROUTE_FORMS = {
    "caida": lines("10.0.0.0\t8\t1,2\n", "{}\t{}\t{}", [(*prefix.split("/"), asn) for prefix, asn in ROUTES]),
    "ris": lines("% a dump\n\n{1,2}\t10.0.0.0/8\t3\n", "{1}\t{0}\t300", ROUTES),
    "table": lines("", "{} {}", ROUTES),
    "csv": lines("prefix,asn\n", "{},AS{}", ROUTES),
}


def validator(tmp_path, vrps=VRP_FORMS["routinator csv"], routes=ROUTE_FORMS["table"]):
    if vrps is not None:
        (tmp_path / "vrps").write_text(vrps)
        (tmp_path / "routes.gz").write_bytes(gzip.compress(routes.encode()))
    return RouteValidator([str(tmp_path / "vrps")], [str(tmp_path / "routes.gz")], lambda: True)


def verdict(routes, *addresses):
    checks = routes.check(NAME, dns_facts(hosts={NAME: host(*addresses)}))
    return judge(NAME, StandardsFacts("ok", routes=checks, routes_unknown=routes.trouble))


@pytest.mark.parametrize(("vrps", "routes"), list(zip(VRP_FORMS, [*ROUTE_FORMS, "table"], strict=True)))
def test_each_form_gives_the_same_validity(tmp_path, vrps, routes):
    found = validator(tmp_path, VRP_FORMS[vrps], ROUTE_FORMS[routes])
    assert {address: verdict(found, address).labels.get("rpki.web") for address in EXPECTED} == EXPECTED


def test_the_worst_address_counts_and_one_valid_origin_will_do(tmp_path):
    found = validator(tmp_path, routes=ROUTE_FORMS["table"] + "192.0.2.0\t24\t666_667\n")
    assert verdict(found, "192.0.2.1").labels["rpki.web"] == "valid"
    worst = verdict(found, "192.0.2.1", "192.0.3.1")
    assert (worst.labels["rpki.web"], worst.codes) == ("invalid", {"rpki.invalid_route"})


def test_the_old_file_serves_until_a_whole_one_replaces_it(tmp_path):
    def validity():
        return verdict(validator(tmp_path, None), "192.0.3.1").labels["rpki.web"]

    validator(tmp_path)
    (tmp_path / "vrps").write_text("ASN,IP Prefix,Max Length\nAS1,10.0.0.0/8,8\n")  # so far
    assert validity() == "invalid"
    (tmp_path / "new").write_text(VRP_FORMS["routinator csv"] + "AS64501,192.0.3.0/24,24,ripe\n")
    (tmp_path / "new").replace(tmp_path / "vrps")
    assert validity() == "valid"


@pytest.mark.parametrize(
    "vrps", ["", '{"roas": []}', '{"roas": [{"asn": 1', "ASN,IP Prefix,Max Length\nAS1,10.0.0.0/8,7"]
)
def test_a_bad_file_blames_no_domain(tmp_path, vrps, caplog):
    assert "rpki.web" not in verdict(validator(tmp_path, vrps), "192.0.3.1").labels
    assert "vrps cannot be read" in caplog.text


def test_an_old_file_blames_no_domain(tmp_path):
    validator(tmp_path)
    (tmp_path / "old").write_text(VRP_FORMS["routinator csv"])
    os.utime(tmp_path / "old", (0, time.time() - 20 * 86400))
    (tmp_path / "old").replace(tmp_path / "vrps")
    assert "rpki.web" not in verdict(validator(tmp_path, None), "192.0.3.1").labels


def test_a_damaged_file_gives_sound_entries_or_a_clear_error(tmp_path):
    chance = random.Random(0)
    samples = [
        *((read_vrps, each) for each in VRP_FORMS.values()),
        *((read_routes, each) for each in ROUTE_FORMS.values()),
    ]
    for read, text in samples * 25:
        place = chance.randrange(len(text))
        (tmp_path / "file").write_text(text[:place] + chance.choice('/,:.-9"\n\t') + text[place + 1 :])
        try:
            entries = list(read(str(tmp_path / "file")))
        except Unreadable:
            continue
        assert all(ipaddress.ip_network(each.prefix).prefixlen <= each.max_length <= 128 for each in entries)
