"""Delays and drops the packets of a sealed test network, as tc netem would on a kernel that has it.

It runs inside the network's namespace, and sends all its traffic through a TUN device. It says "ready" once that is
so. When its input is closed, it prints the packets that it carried and dropped, and when each connection was opened.
"""

import argparse
import fcntl
import json
import os
import random
import select
import socket
import struct
import subprocess
import sys
import time
from collections import defaultdict, deque
from contextlib import suppress
from pathlib import Path

DEVICE = "slow0"

_TUNSETIFF = 0x400454CA
_BARE_IP_PACKETS = 0x1001  # IFF_TUN | IFF_NO_PI
_MTU = 1500
_TABLE = "100"
_TICK = 0.002  # seconds for which packets are gathered, to spare the processor
_SYN = 0x02
_SYN_AND_ACK = 0x12


def _ip(*words: str) -> None:
    subprocess.run(["ip", *words], check=True)


def open_device(networks: list[str]) -> int:
    """Routes what is sent to these networks into a new device. What is written back to it is delivered as before."""
    device = os.open("/dev/net/tun", os.O_RDWR | os.O_NONBLOCK)
    fcntl.ioctl(device, _TUNSETIFF, struct.pack("16sH", DEVICE.encode(), _BARE_IP_PACKETS))
    _ip("link", "set", DEVICE, "mtu", str(_MTU), "txqueuelen", "30000", "up")
    for setting in ("route_localnet", "accept_local"):  # both ends have loopback addresses
        Path("/proc/sys/net/ipv4/conf", DEVICE, setting).write_text("1")
    for network in networks:
        family = "-6" if ":" in network else "-4"
        source = [] if ":" in network else ["src", "127.64.0.100"]
        _ip(family, "route", "add", network, "dev", DEVICE, *source, "table", _TABLE)
        _ip(family, "rule", "add", "priority", "1", "iif", "lo", "to", network, "table", _TABLE)
    for family in ("-4", "-6"):  # the rule for local addresses must come after ours
        _ip(family, "rule", "add", "priority", "2", "table", "local")
        _ip(family, "rule", "delete", "priority", "0")
    return device


def _called_address(packet: bytes) -> str | None:
    """Gives the address to which this packet opens a TCP connection, if it does."""
    if packet[0] >> 4 == 4:
        family, protocol, address, header = socket.AF_INET, packet[9], packet[16:20], 20
    else:
        family, protocol, address, header = socket.AF_INET6, packet[6], packet[24:40], 40
    if protocol == socket.IPPROTO_TCP and packet[header + 13] & _SYN_AND_ACK == _SYN:
        return socket.inet_ntop(family, address)
    return None


class Link:
    def __init__(self, device: int, delay: float, loss: float) -> None:
        self.carried = 0
        self.dropped = 0
        self.connections: dict[str, list[float]] = defaultdict(list)  # their times, by address
        self._device = device
        self._delay = delay
        self._loss = loss
        self._in_transit: deque[tuple[float, bytes]] = deque()  # with the time of arrival

    def run(self) -> None:
        """Relays packets until the input is closed."""
        while True:
            wait = max(0.0, self._in_transit[0][0] - time.monotonic()) if self._in_transit else None
            readable, _, _ = select.select([self._device, sys.stdin], [], [], wait)
            if sys.stdin in readable:
                return
            with suppress(BlockingIOError):
                while True:
                    self._take(os.read(self._device, _MTU))
            self._deliver()
            time.sleep(_TICK)

    def _take(self, packet: bytes) -> None:
        if random.random() < self._loss:
            self.dropped += 1
            return
        now = time.monotonic()
        if address := _called_address(packet):
            self.connections[address].append(now)
        self._in_transit.append((now + self._delay, packet))

    def _deliver(self) -> None:
        now = time.monotonic()
        while self._in_transit and self._in_transit[0][0] <= now:
            os.write(self._device, self._in_transit.popleft()[1])
            self.carried += 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("round_trip", type=float, help="in seconds")
    parser.add_argument("loss", type=float, help="the share of packets that are lost, in each direction")
    options = parser.parse_args()
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("This is no sealed network: it has a device other than lo.")
    device = open_device(os.environ["ZONEWATCH_ALLOW_NETWORKS"].split(","))
    link = Link(device, options.round_trip / 2, options.loss)
    print("ready", flush=True)
    link.run()
    json.dump({"carried": link.carried, "dropped": link.dropped, "connections": link.connections}, sys.stdout)


if __name__ == "__main__":
    main()
