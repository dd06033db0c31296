import socket
import threading
import time
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding
from hypothesis import given
from hypothesis import strategies as st
from OpenSSL import SSL

from scans.probes.certificates import describe_certificate
from scans.probes.stream import Stream
from scans.probes.tls import Handshake, Trust, covers, shake_hands

KEYS = {name: ec.derive_private_key(n, ec.SECP256R1()) for n, name in enumerate(("Root", "Issuer", "a.test"), 1)}


def issue(subject, issuer, *extensions, days=30):
    def name(text):
        return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])

    now = datetime.now(UTC)
    builder = x509.CertificateBuilder(
        name(issuer), name(subject), KEYS[subject].public_key(), 1, now - timedelta(60), now + timedelta(days)
    )
    names = x509.SubjectAlternativeName([x509.DNSName(subject)])
    for extension in (names if "." in subject else x509.BasicConstraints(True, None), *extensions):
        builder = builder.add_extension(extension, critical=False)
    return builder.sign(KEYS[issuer], hashes.SHA256()).public_bytes(Encoding.DER)


ROOT, ISSUER, LEAF = issue("Root", "Root"), issue("Issuer", "Root"), issue("a.test", "Issuer")


@pytest.fixture(scope="module")
def trust(tmp_path_factory):
    bundle = tmp_path_factory.mktemp("trust") / "roots.pem"
    bundle.write_bytes(x509.load_der_x509_certificate(ROOT).public_bytes(Encoding.PEM))
    return Trust(str(bundle))


CHAINS = {
    "whole": ((LEAF, ISSUER), "valid"),
    "out of order": ((LEAF, ROOT, ISSUER), "valid"),
    "no intermediate": ((LEAF,), "untrusted"),
    "expired intermediate": ((LEAF, issue("Issuer", "Root", days=-1)), "expired"),
    "a stranger's own root": ((LEAF, issue("Issuer", "Issuer")), "untrusted"),
    "own signature": ((issue("a.test", "a.test"),), "self_signed"),
    "for clients": ((issue("a.test", "Issuer", x509.ExtendedKeyUsage([x509.OID_CLIENT_AUTH])), ISSUER), "untrusted"),
    "forged": ((LEAF[:-1] + bytes([LEAF[-1] ^ 1]), ISSUER), "untrusted"),
    "malformed": ((b"junk",), "untrusted"),
}


@pytest.mark.parametrize("case", CHAINS)
def test_verdicts(trust, case):
    chain, verdict = CHAINS[case]
    assert trust.judge(Handshake("TLSv1.3", "", chain), "a.test").verdict == verdict


@pytest.mark.parametrize(
    ("name", "host", "expected"),
    [
        ("*.a.test", "www.a.test", True),
        ("*.a.test", "a.test", False),
        ("*.a.test", "x.y.a.test", False),
        ("*.test", "a.test", False),
        ("*.0.2.1", "192.0.2.1", False),
        ("2001:db8::1", "2001:db8:0::1", True),
    ],
)
def test_a_wildcard_stands_for_one_label(name, host, expected):
    assert covers([name], host) is expected


def test_the_summary_of_a_certificate():
    info, names = describe_certificate(LEAF)
    assert (info.subject, info.issuer, info.key, names) == ("a.test", "Issuer", "EC secp256r1", ("a.test",))


@given(st.integers(0, 250), st.integers(1, 255))
def test_a_damaged_certificate_is_judged_and_never_valid(trust, place, flip):
    damaged = LEAF[:place] + bytes([LEAF[place] ^ flip]) + LEAF[place + 1 :]
    assert trust.judge(Handshake("TLSv1.3", "", (damaged, ISSUER)), "a.test").verdict != "valid"


def meet(context):
    """Shakes hands with a server that has these settings. Gives our result, and its connection."""
    context.use_certificate(x509.load_der_x509_certificate(LEAF))
    context.use_privatekey(KEYS["a.test"])
    ours, theirs = socket.socketpair()
    server = SSL.Connection(context, theirs)
    server.set_accept_state()
    thread = threading.Thread(target=server.do_handshake)
    thread.start()
    with theirs, Stream(ours, time.monotonic() + 30, 1000) as stream:
        handshake = shake_hands(stream, "a.test")
        thread.join()
    return handshake, server


@pytest.mark.parametrize(("highest", "name"), [(SSL.TLS1_VERSION, "TLSv1"), (SSL.TLS1_2_VERSION, "TLSv1.2")])
def test_we_can_talk_to_an_outdated_server(highest, name):
    context = SSL.Context(SSL.TLS_SERVER_METHOD)
    context.set_min_proto_version(SSL.TLS1_VERSION)
    context.set_max_proto_version(highest)
    context.set_cipher_list(b"ALL:@SECLEVEL=0")
    handshake, _ = meet(context)
    assert (handshake.version, handshake.chain) == (name, (LEAF,))


@pytest.mark.parametrize(("groups", "group"), [(b"P-384:X25519", "x25519"), (b"P-384", "secp384r1")])
def test_the_key_exchange_is_the_cheapest_that_the_server_takes(groups, group):
    context = SSL.Context(SSL.TLS_SERVER_METHOD)
    assert SSL._lib.SSL_CTX_set1_curves_list(context._context, groups)
    _, server = meet(context)
    assert server.get_group_name().lower() == group
