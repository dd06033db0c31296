from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from frontier.service.run import read_tls
from tests.frontier.url_frontier.remote import running_node


def issue(folder, name, issuer=None):
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    signer, signing_key = issuer or (subject, key)
    days = [datetime.now(UTC) + timedelta(days=count) for count in (-1, 1)]
    certificate = (
        x509.CertificateBuilder(signer, subject, key.public_key(), x509.random_serial_number(), *days)
        .add_extension(x509.BasicConstraints(ca=issuer is None, path_length=None), critical=True)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(f"{name}.test")]), critical=False)
        .sign(signing_key, hashes.SHA256())
    )
    (folder / f"{name}.pem").write_bytes(certificate.public_bytes(Encoding.PEM))
    (folder / f"{name}.key").write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
    return subject, key


@pytest.fixture
def pki(tmp_path, monkeypatch):
    authority = issue(tmp_path, "ca")
    for name in "server", "client":
        issue(tmp_path, name, authority)
    issue(tmp_path, "stranger")
    monkeypatch.chdir(tmp_path)
    return tmp_path


TRUST = "--tls-trust-cert ca.pem --tls-server-name server.test"
CLIENT = "--tls-cert client.pem --tls-key client.key"


def test_mutual_tls_admits_only_a_signed_client_that_trusts_the_server(pki, transactional_db, command):
    with running_node(read_tls(pki / "server.pem", pki / "server.key", pki / "ca.pem")) as node:
        for options, code in {
            f"{TRUST} {CLIENT}": 0,
            "": 1,
            TRUST: 1,
            f"{TRUST} --tls-cert stranger.pem --tls-key stranger.key": 1,
            f"--tls-trust-cert stranger.pem --tls-server-name server.test {CLIENT}": 1,
            f"--tls-trust-cert ca.pem {CLIENT}": 1,
        }.items():
            result = command("--host", "127.0.0.1", "-p", node.port, *options.split(), "get-active", expect=code)
            assert result.out == ("" if code else "Active: true\n")


def test_without_a_client_authority_tls_admits_any_client(pki, transactional_db, command):
    with running_node(read_tls(pki / "server.pem", pki / "server.key", None)) as node:
        assert command("--host", "127.0.0.1", "-p", node.port, *TRUST.split(), "get-active").out == "Active: true\n"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--tls-cert server.pem --tls-key missing", "cannot read missing"),
        ("--tls-cert server.pem --tls-key client.key", "not a PEM certificate and its unencrypted key"),
        ("--tls-cert server.pem --tls-key server.key --tls-client-ca ca.key", "holds no PEM certificate"),
    ],
)
def test_bad_tls_files_stop_the_server_with_the_cause(pki, command, options, cause):
    assert cause in command("serve", "-p", 0, *options.split(), expect=1).err
