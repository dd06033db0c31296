"""Proofs of absence, against random zones whose records dnspython writes."""

import dns.rdata
from hypothesis import given, settings
from hypothesis import strategies as st

from demo.practice.denials import Denials
from demo.practice.zones import ancestry
from scans.probes.dns import wire
from scans.probes.dns.answers import RRset
from scans.probes.dns.denial import proof_from, types_in

ZONE = "shop.test"
seeded = settings(derandomize=True, max_examples=100, deadline=None)
labels = st.lists(st.sampled_from(["a", "b", "_c", "zz"]), min_size=1, max_size=3)
names = labels.map(lambda parts: ".".join([*parts, ZONE]))
owners = st.sets(names | names.map(lambda name: "*." + name.partition(".")[2]), max_size=5)
kinds = st.sampled_from(["nsec", "nsec3"])


def nodes_of(owners):
    nodes = {name: [] for owner in owners for name in ancestry(owner) if name.endswith(ZONE)}
    return nodes | {owner: ["A"] for owner in owners} | {ZONE: ["SOA", "NS"]}


def proof(rrsets):
    ours = [RRset(each.name.to_digestable(), each.rdtype, (each[0].to_wire(),), ()) for each in rrsets]
    return proof_from(wire.encode_name(ZONE), ours)


@seeded
@given(owners, names, names, kinds)
def test_what_is_absent_is_proved_and_nothing_else(owners, name, other, kind):
    nodes = nodes_of(owners)
    denials = Denials(ZONE, kind, nodes)
    encloser = next(each for each in ancestry(name) if each in nodes)
    types = nodes.get(name if encloser == name else f"*.{encloser}")
    true = {"no name": types is None, "no A": types == [], "no MX": types is not None}

    def proved(rrsets):
        found, asked = proof(rrsets), wire.encode_name(name)
        results = [found.no_name(asked), found.no_type(asked, wire.A), found.no_type(asked, wire.MX)]
        return {claim for claim, result in zip(true, results, strict=True) if result == "secure"}

    assert proved(denials.of_absence(name)) == {claim for claim, holds in true.items() if holds}
    assert all(true[claim] for claim in proved(denials.of_absence(other)))


@seeded
@given(kinds)
def test_a_delegation_proves_nothing_about_the_zone_below(kind):
    found = proof(Denials(ZONE, kind, {ZONE: ["SOA", "NS"], f"a.{ZONE}": ["NS"]}).of_absence(f"b.a.{ZONE}"))
    cut, below = wire.encode_name(f"a.{ZONE}"), wire.encode_name(f"b.a.{ZONE}")
    assert (found.no_name(below), found.no_type(cut, wire.A)) == ("missing", "missing")
    assert found.allows_unsigned_zone(cut)


@seeded
@given(st.sets(st.integers(1, 65535), min_size=1, max_size=20))
def test_type_bitmaps(types):
    record = dns.rdata.from_text("IN", "NSEC", ". " + " ".join(f"TYPE{each}" for each in types))
    assert types_in(record.to_wire()[1:]) == types


@seeded
@given(st.sampled_from([wire.NSEC, wire.NSEC3]), st.sampled_from(["0" * 32, "x", "\\255"]), st.binary(max_size=40))
def test_nonsense_breaks_nothing(rdtype, label, data):
    found = proof_from(wire.encode_name(ZONE), [RRset(wire.encode_name(f"{label}.{ZONE}"), rdtype, (data,), ())])
    assert found is None or found.no_name(wire.encode_name(f"www.{ZONE}")) == "missing"
