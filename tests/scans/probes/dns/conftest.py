import socket
import threading
from contextlib import ExitStack, suppress

import pytest

from scans.probes.contract import Done, Target
from scans.probes.dns.probe import probe_dns


def targets(*names):
    return [Target(name, frozenset({"dns"})) for name in names]


@pytest.fixture
def scan(practice, practice_context):
    """Adds the domains and scans them. Gives the first one's facts, or those of `name`."""

    def run(*domains, name=None, context=practice_context):
        practice.add(*domains)
        names = [name] if name else [domain.name for domain in domains]
        outcomes = probe_dns(context, targets(*names))
        assert all(isinstance(outcome, Done) for outcome in outcomes), outcomes
        return outcomes[0].facts["dns"]

    return run


class Meddler:
    """Stands in front of a practice server. `alter` turns its reply into the packets to send. TCP is refused."""

    def __init__(self, upstream, alter, from_another_port):
        while True:
            self.tcp, self.udp = socket.socket(), socket.socket(type=socket.SOCK_DGRAM)
            self.tcp.bind(("127.0.0.1", 0))
            with suppress(OSError):
                self.udp.bind(self.tcp.getsockname())
                break
            self.tcp.close()
            self.udp.close()
        self.endpoint = self.udp.getsockname()
        self.closing = False
        self.thread = threading.Thread(target=self.serve, args=(upstream, alter, from_another_port))
        self.thread.start()

    def serve(self, upstream, alter, from_another_port):
        while True:
            query, client = self.udp.recvfrom(4096)
            if self.closing:
                return
            with socket.socket(type=socket.SOCK_DGRAM) as other, suppress(TimeoutError):
                other.settimeout(2)
                other.sendto(query, upstream)
                for packet in alter(other.recv(4096)):
                    (other if from_another_port else self.udp).sendto(packet, client)

    def close(self):
        self.closing = True  # the queries that are still in line would each wait for a silent server
        self.udp.sendto(b"", self.endpoint)
        self.thread.join()
        self.udp.close()
        self.tcp.close()


@pytest.fixture
def meddle(practice):
    with ExitStack() as stack:

        def install(address, alter, from_another_port=False):
            meddler = Meddler(practice.address_map[address, 53], alter, from_another_port)
            stack.callback(meddler.close)
            practice.address_map[address, 53] = meddler.endpoint

        yield install
