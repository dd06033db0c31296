from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding
from hypothesis import given
from hypothesis import strategies as st

from scans.probes.certificates import CertificateInfo, describe_certificate
from scans.probes.tls import Handshake, Trust

ROOT_KEY, KEY = (ec.derive_private_key(number, ec.SECP256R1()) for number in (1, 2))
NOW = datetime.now(UTC).replace(microsecond=0)
SERIAL = b"\x7e" + bytes(range(1, 20))
OWNER = b"\x0c\x0aBolt & Nut"


def name(common, organisation):
    common_name = x509.NameAttribute(x509.NameOID.COMMON_NAME, common)
    return x509.Name([x509.NameAttribute(x509.NameOID.ORGANIZATION_NAME, organisation), common_name])


ROOT_NAME = name("Root", "Trust")


def sign(subject, key, *extensions, until=NOW + timedelta(30)):
    start = datetime(1999, 1, 2, tzinfo=UTC)
    builder = x509.CertificateBuilder(ROOT_NAME, subject, key.public_key(), int.from_bytes(SERIAL), start, until)
    for extension in extensions:
        builder = builder.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
    return builder.sign(ROOT_KEY, hashes.SHA256())


def leaf(*extensions, owner="Bolt & Nut", **dates):
    names = [x509.IPAddress(ip_address("192.0.2.1")), x509.DNSName("A.test"), x509.RFC822Name("a@a.test")]
    usual = x509.BasicConstraints(False, None), x509.SubjectAlternativeName(names)
    return sign(name("a.test", owner), KEY, *usual, *extensions, **dates)


def altered(certificate, old, new):
    """Swaps bytes for as many others, which the library would not write, and signs again."""
    assert old in certificate.tbs_certificate_bytes
    body, signature = certificate.tbs_certificate_bytes.replace(old, new), b""
    while len(signature) != len(certificate.signature):
        signature = ROOT_KEY.sign(body, ec.ECDSA(hashes.SHA256()))
    der = certificate.public_bytes(Encoding.DER)
    return der.replace(certificate.tbs_certificate_bytes, body).replace(certificate.signature, signature)


@pytest.fixture(scope="module")
def trust(tmp_path_factory):
    bundle = tmp_path_factory.mktemp("trust") / "roots.pem"
    bundle.write_bytes(sign(ROOT_NAME, ROOT_KEY, x509.BasicConstraints(True, None)).public_bytes(Encoding.PEM))
    return Trust(str(bundle))


ODDITIES = {
    "Latin-1 in a TeletexString": (OWNER, b"\x14\x0aB\xf6lt & Nut", "Bölt & Nut"),
    "UTF-8 in a TeletexString": (OWNER, b"\x14\x0aB\xc3\xb6lt &Nut", "Bölt &Nut"),
    "an ampersand in a PrintableString": (OWNER, b"\x13\x0aBolt & Nut", "Bolt & Nut"),
    "a BMPString": (OWNER, b"\x1e\x0a" + "Bölts".encode("utf-16-be"), "Bölts"),
    "an IA5String": (OWNER, b"\x16\x0aBolt & Nut", "Bolt & Nut"),
    "a negative serial number": (SERIAL, b"\x90" + SERIAL[1:], "Bolt & Nut"),
    "a default that is spelled out": (b"\x55\x1d\x13\x01\x01\xff", b"\x55\x1d\x13\x01\x01\x00", "Bolt & Nut"),
    "Latin-1 in a policy's notice": (b"\x0c\x06Notice", b"\x1a\x06Notic\xe9", "Bolt & Nut"),
}


@pytest.mark.parametrize("case", ODDITIES)
def test_an_oddity_that_clients_accept_leaves_it_valid(trust, case):
    old, new, owner = ODDITIES[case]
    policy = x509.PolicyInformation(x509.ObjectIdentifier("2.23.140.1.2.2"), [x509.UserNotice(None, "Notice")])
    handshake = Handshake("TLSv1.3", "", (altered(leaf(x509.CertificatePolicies([policy])), old, new),))
    session = trust.judge(handshake, "a.test")
    assert (session.verdict, session.leaf.organisation) == ("valid", owner)
    assert (session.leaf.names, session.leaf.policies) == (("192.0.2.1", "a.test"), ("2.23.140.1.2.2",))
    assert trust.judge(handshake, "b.test").verdict == "wrong_name"


def test_a_repeated_extension_does_not_hide_the_names():
    spare = (x509.UnrecognizedExtension(x509.ObjectIdentifier(oid), b"\5\0") for oid in ("2.5.29.90", "2.5.29.91"))
    assert "a.test" in describe_certificate(altered(leaf(*spare), b"\x55\x1d\x5b", b"\x55\x1d\x5a"))[1]


def test_only_the_first_two_http_urls_of_the_issuer_are_kept():
    urls = ["ldap://ca.test/a", "http://ca.test/1", "http://ca.test/1", "http://ca.test/2", "http://ca.test/3"]
    places = [x509.AccessDescription(x509.OID_OCSP, x509.UniformResourceIdentifier("http://ocsp.test/"))]
    places += [x509.AccessDescription(x509.OID_CA_ISSUERS, x509.UniformResourceIdentifier(url)) for url in urls]
    info, _ = describe_certificate(leaf(x509.AuthorityInformationAccess(places)).public_bytes(Encoding.DER))
    assert info.issuer_urls == ("http://ca.test/1", "http://ca.test/2")


@given(
    st.text(st.characters(categories=["L", "N"]), min_size=1, max_size=60),
    st.datetimes(datetime(2000, 1, 1), timezones=st.just(UTC)),  # noqa: DTZ001
    st.lists(st.integers(0, 2**40), min_size=1, max_size=6),
)
def test_it_reads_what_the_library_wrote(owner, until, arcs):
    oid = ".".join(map(str, [2, *arcs]))
    certificate = leaf(x509.ExtendedKeyUsage([x509.ObjectIdentifier(oid)]), owner=owner, until=until)
    info, _ = describe_certificate(certificate.public_bytes(Encoding.DER))
    assert (info.organisation, info.issuer, info.purposes, info.key) == (owner, "Root", (oid,), "EC secp256r1")
    assert (info.not_before, info.not_after) == (certificate.not_valid_before_utc, certificate.not_valid_after_utc)


SOUND = leaf().public_bytes(Encoding.DER)


@given(st.integers(0, len(SOUND) - 1), st.integers(0, 3), st.binary(max_size=3))
def test_damage_gives_both_dates_or_nothing(place, removed, added):
    info, _ = describe_certificate(SOUND[:place] + added + SOUND[place + removed :])
    assert (info.not_before and info.not_after) or info == CertificateInfo()
