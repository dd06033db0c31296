import errno
import ipaddress
import socket

import pytest

from demo.practice import addresses
from scans.probes.connector import Outage, Refused
from scans.probes.policy import AddressPolicy
from scans.probes.stream import TooLarge, describe


@pytest.mark.parametrize(
    "address",
    [
        *("0.0.0.0", "10.0.0.1", "100.64.0.1", "127.0.0.1", "169.254.1.1", "172.16.0.1", "192.0.0.9", "192.168.0.1"),
        *("224.0.0.1", "255.255.255.255", "::", "::1", "fe80::1", "fc00::1", "fec0::1", "ff0e::1", "2001:db8::1"),
        *(
            "::ffff:10.0.0.1",
            "::10.0.0.1",
            "64:ff9b::a00:1",
            "64:ff9b:1::1",
            "2002:a00:1::",
            "2001:0:808:808::f5ff:fffe",
        ),
    ],
)
def test_policy_forbids_what_is_not_public(address):
    assert not AddressPolicy().permits(address)


def test_policy_permits_public_and_allowed_addresses():
    policy = AddressPolicy([ipaddress.ip_network("10.1.0.0/16")])
    assert all(map(policy.permits, ["8.8.8.8", "2a00::1", "64:ff9b::808:808", "10.1.2.3", "::ffff:10.1.2.3"]))
    assert not policy.permits("10.2.0.1")


@pytest.mark.parametrize(
    ("address", "port", "kind"),
    [(addresses.FORBIDDEN, 80, "forbidden_address"), (addresses.WEB, 22, "forbidden_port")],
)
def test_a_refused_place_is_not_dialled(practice, address, port, kind):
    with pytest.raises(Refused) as refused:
        practice.connector().open("web", "a.test", address, port, 100)
    assert (refused.value.refusal.kind, practice.connections) == (kind, [])


def test_a_stream_ends_at_its_deadline(practice):
    stream = practice.connector(0.3).open("web", "a.test", addresses.SILENT, 80, 100)
    with stream, pytest.raises(TimeoutError) as error:
        stream.receive()
    assert describe(error.value) == "timed out"


def test_a_stream_ends_at_its_byte_cap(practice):
    with practice.connector().open("web", "a.test", addresses.WEB, 80, 8) as stream:
        stream.sendall(b"GET / HTTP/1.1\r\n\r\n")
        assert stream.read(100) == b"HTTP/1.1"
        assert not stream.is_quiet()
        with pytest.raises(TooLarge):
            stream.receive()


def test_a_closed_port_is_their_failure_and_a_lack_of_sockets_is_ours(practice, monkeypatch):
    with pytest.raises(ConnectionRefusedError):
        practice.connector().open("web", "a.test", addresses.CLOSED, 80, 100)

    def no_more_files(*_):
        raise OSError(errno.EMFILE, "Too many open files")

    with monkeypatch.context() as patch, pytest.raises(Outage, match="Too many open files"):
        patch.setattr(socket, "socket", no_more_files)
        practice.connector().open("web", "a.test", addresses.WEB, 80, 100)
