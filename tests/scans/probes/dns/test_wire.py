"""Our message parser against dnspython's."""

import dns.flags
import dns.message
import dns.name
import dns.rdata
import dns.rrset
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scans.probes.dns import wire
from scans.probes.dns.answers import interpret
from scans.probes.dns.rdata import Signature, to_text

labels = st.sampled_from([b"a", b"Shop", b"test"]) | st.binary(min_size=1, max_size=20)
names = st.lists(labels, max_size=4).map(lambda parts: dns.name.Name([*parts, b""]))
name_bytes = names.map(dns.name.Name.to_wire)


def fixed(size):
    return st.binary(min_size=size, max_size=size)


def joined(*parts):
    return st.tuples(*(st.just(part) if isinstance(part, bytes) else part for part in parts)).map(b"".join)


DATA = {
    wire.A: fixed(4),
    wire.AAAA: fixed(16),
    wire.NS: name_bytes,
    wire.CNAME: name_bytes,
    wire.MX: joined(fixed(2), name_bytes),
    wire.SOA: joined(name_bytes, name_bytes, fixed(20)),
    wire.DS: joined(fixed(3), b"\2", fixed(32)),
    wire.DNSKEY: joined(fixed(4), st.binary(min_size=1)),
    wire.TLSA: joined(fixed(3), st.binary(min_size=1)),
    wire.TXT: st.lists(st.binary(max_size=40).map(lambda s: bytes([len(s)]) + s), min_size=1).map(b"".join),
}


def parsed(rdtype, data):
    return dns.rdata.from_wire("IN", rdtype, data, 0, len(data))


rdatas = st.one_of([data.map(lambda data, rdtype=rdtype: parsed(rdtype, data)) for rdtype, data in DATA.items()])


@st.composite
def responses(draw):
    name = draw(names)
    message = dns.message.make_response(dns.message.make_query(name, "MX", id=7), recursion_available=True)
    for section in message.sections[1:]:
        for rdata in draw(st.lists(rdatas, max_size=3)):
            section.append(dns.rrset.from_rdata(draw(st.just(name) | names), draw(st.integers(0, 2**31 - 1)), rdata))
    return message


def reply_to(message, packet):
    return wire.DnsReply(packet, message.question[0].name.to_digestable() + b"\0\x0f\0\1")


@given(names)
def test_queries_and_names(name):
    text = wire.name_text(name.to_digestable())
    assert text == name.canonicalize().to_text(omit_final_dot=True)
    query = dns.message.from_wire(wire.RECURSIVE.packet(b"\0\7", wire.question_for(text, wire.CAA)))
    assert (query.id, query.question[0].name, query.question[0].rdtype) == (7, name, wire.CAA)
    assert (query.flags, query.ednsflags, query.payload) == (dns.flags.RD | dns.flags.CD, dns.flags.DO, 1232)


@given(responses())
def test_records_come_out_in_canonical_form(message):
    reply = reply_to(message, message.to_wire(max_size=65535))
    assert wire.is_reply(reply.packet, b"\0\7", reply.question)
    assert reply.sections(3) == [
        [(rrset.name.to_digestable(), rrset.rdtype, rrset.ttl, rrset[0].to_digestable()) for rrset in section]
        for section in message.sections[1:]
    ]


@given(rdatas)
def test_text_reads_back_as_the_same_record(rdata):
    text = to_text(rdata.rdtype, rdata.to_digestable())
    if rdata.rdtype != wire.TXT:
        assert dns.rdata.from_text("IN", rdata.rdtype, text, dns.name.root, relativize=False) == rdata
    elif (whole := b"".join(rdata.strings).decode("latin-1")).isascii() and whole.isprintable():
        assert text == whole
    else:
        assert b"\0" not in text.encode()


@given(joined(b"\0\1", fixed(1), b"\0", fixed(14), name_bytes, st.binary(min_size=1)))
def test_signatures_read_back_too(data):
    text = Signature.parse(data).text()
    assert dns.rdata.from_text("IN", "RRSIG", text, dns.name.root, relativize=False) == parsed(wire.RRSIG, data)


@given(responses(), st.lists(st.tuples(st.integers(0, 999), st.integers(0, 255)), max_size=6), st.integers(0, 30))
def test_a_damaged_reply_is_read_or_called_malformed(message, changes, cut):
    packet = bytearray(message.to_wire(max_size=65535))
    for at, value in changes:
        packet[at % len(packet)] = value
    reply = reply_to(message, bytes(packet[: max(12, len(packet) - cut)]))
    for rdtype in (*DATA, wire.CAA, wire.HTTPS):
        answer = interpret(reply, rdtype).answer
        assert bool(answer.values) == (answer.status == "ok")


@given(st.sampled_from([wire.CAA, wire.HTTPS, wire.TLSA, wire.TXT, wire.CDS, wire.A]), st.binary(max_size=30))
def test_any_data_is_safe_text_or_malformed(rdtype, data):
    try:
        text = to_text(rdtype, data)
    except wire.Malformed:
        return
    assert min(text.encode(), default=32) >= 32


@pytest.mark.parametrize(
    "name", [b"\xc0\0", b"\1a\xc0\0", b"\xc0\2\0", b"\xc0", b"\5ab", b"\x41a\0", (b"\x3f" + b"a" * 63) * 4 + b"\0"]
)
def test_names_that_loop_or_overrun(name):
    with pytest.raises(wire.Malformed):
        wire.read_name(name, 0)
