"""The loopback sockets that stand in for addresses and ports, and the threads that serve them."""

import ctypes
import selectors
import socket
import ssl
import struct
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from demo.practice.domains import Misbehaviour
from demo.practice.logs import LoggedConnection

Endpoint = tuple[str, int]

_MAX_LINE = 65536
_DRIP_SECONDS = 0.1
_UNROUTABLE = ("127.255.255.255", 9)  # loopback's broadcast address, to which the kernel refuses to connect
_SO_ATTACH_FILTER, _SO_DETACH_FILTER = 26, 27  # Linux
_DROP_EVERYTHING = ctypes.create_string_buffer(struct.pack("HBBI", 0x06, 0, 0, 0))  # in BPF: return 0


class Peer:
    """The server's end of one TCP connection."""

    def __init__(self, sock: socket.socket, address: str, port: int) -> None:
        self.socket = sock
        self.address = address
        self.port = port
        self._reader = sock.makefile("rb")

    @property
    def tls(self) -> bool:
        return isinstance(self.socket, ssl.SSLSocket)

    def read(self, count: int) -> bytes:
        return self._reader.read(count)

    def read_line(self) -> bytes:
        return self._reader.readline(_MAX_LINE)

    def send(self, data: bytes) -> None:
        self.socket.sendall(data)

    def start_tls(self, choose: Callable[[str], ssl.SSLContext | None]) -> None:
        """Starts TLS. `choose` gets the name in SNI, or "", and gives None to fail the handshake."""

        def switch(sock: ssl.SSLSocket | ssl.SSLObject, name: str | None, _: object) -> int | None:
            if chosen := choose((name or "").lower()):
                sock.context = chosen
                return None
            return ssl.ALERT_DESCRIPTION_HANDSHAKE_FAILURE

        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.num_tickets = 0
        # set_servername_callback would turn A-labels into Unicode.
        context.sni_callback = switch
        self._reader.close()
        self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self._reader = self.socket.makefile("rb")
        self.socket.do_handshake()

    def misbehave(self, fault: Misbehaviour, filler: bytes = b"x") -> None:
        """Returns, or raises OSError, when the client has given up."""
        if fault is Misbehaviour.RESET:
            self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            return
        while fault is Misbehaviour.ENDLESS:
            self.send(filler * (16384 // len(filler)))
        self.socket.settimeout(_DRIP_SECONDS if fault is Misbehaviour.DRIP else None)
        while True:
            try:
                if not self.socket.recv(4096):
                    return
            except TimeoutError:
                self.send(filler[:1])

    def close(self) -> None:
        self._reader.close()
        self.socket.close()


StreamHandler = Callable[[Peer], None]
DatagramHandler = Callable[[bytes, str], bytes | None]


def _bind_pair() -> tuple[socket.socket, socket.socket]:
    """Binds a TCP and a UDP socket with the same port number."""
    attempts = 50
    while True:
        tcp = socket.socket()
        udp = socket.socket(type=socket.SOCK_DGRAM)
        try:
            tcp.bind(("127.0.0.1", 0))
            udp.bind(tcp.getsockname())
        except OSError:
            tcp.close()
            udp.close()
            if not (attempts := attempts - 1):
                raise
        else:
            return tcp, udp


class Network:
    def __init__(self) -> None:
        self.address_map: dict[Endpoint, Endpoint] = {}
        self.connections: list[LoggedConnection] = []
        self._selector = selectors.DefaultSelector()
        self._bound: dict[Endpoint, socket.socket] = {}
        self._datagram_sockets: dict[Endpoint, socket.socket] = {}
        self._unrouted: dict[Endpoint, Endpoint] = {}
        self._filtered: list[socket.socket] = []
        self._peers: dict[Peer, threading.Thread] = {}
        self._stop, stopped = socket.socketpair()
        self._selector.register(stopped, selectors.EVENT_READ)
        tcp, udp = _bind_pair()
        self.closed_port: Endpoint = tcp.getsockname()
        udp.connect(self.closed_port)  # holds the port, and refuses everyone else's datagrams
        self._sockets = [self._stop, stopped, tcp, udp]
        self._thread = threading.Thread(target=self._run, name="practice", daemon=True)
        self._thread.start()

    def reserve(self, address: str, port: int) -> None:
        """Give it a place in the map. It refuses connections until `listen` is called."""
        sock = socket.socket()
        sock.bind(("127.0.0.1", 0))
        self._adopt(sock, address, port)

    def listen(self, address: str, port: int, handler: StreamHandler) -> None:
        if (address, port) not in self._bound:
            self.reserve(address, port)
        sock = self._bound[address, port]
        if sock not in self._selector.get_map():
            sock.listen(1024)
            self._selector.register(sock, selectors.EVENT_READ, partial(self._accept, sock, address, port, handler))

    def listen_on_both(self, address: str, port: int, stream: StreamHandler, datagram: DatagramHandler) -> None:
        tcp, udp = _bind_pair()
        self._adopt(tcp, address, port)
        self.listen(address, port, stream)
        udp.setblocking(False)
        udp.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 21)  # a batch's queries arrive all at once
        self._sockets.append(udp)
        self._datagram_sockets[address, port] = udp
        self._selector.register(udp, selectors.EVENT_READ, partial(self._answer, udp, address, datagram))

    def remove_ipv6_route(self) -> None:
        for place, endpoint in list(self.address_map.items()):
            if ":" in place[0]:
                self._unrouted.setdefault(place, endpoint)
                self.address_map[place] = _UNROUTABLE

    def drop_ipv6_packets(self) -> None:
        """Has the kernel discard what is sent to the servers of IPv6 addresses, so that not even a handshake ends."""
        program = struct.pack("HP", 1, ctypes.addressof(_DROP_EVERYTHING))
        for (address, _), sock in [*self._bound.items(), *self._datagram_sockets.items()]:
            if ":" in address and sock not in self._filtered:
                sock.setsockopt(socket.SOL_SOCKET, _SO_ATTACH_FILTER, program)
                self._filtered.append(sock)

    def restore_ipv6(self) -> None:
        self.address_map.update(self._unrouted)
        self._unrouted.clear()
        while self._filtered:
            self._filtered.pop().setsockopt(socket.SOL_SOCKET, _SO_DETACH_FILTER, 0)

    def close(self) -> None:
        self._stop.send(b".")
        self._thread.join()
        peers = self._peers.copy()
        for peer in peers:
            with suppress(OSError):
                socket.socket.shutdown(peer.socket, socket.SHUT_RDWR)  # beneath TLS, which its thread is using
        deadline = time.monotonic() + 1
        for thread in peers.values():
            thread.join(max(0, deadline - time.monotonic()))
        self._selector.close()
        for sock in self._sockets:
            sock.close()

    def _adopt(self, sock: socket.socket, address: str, port: int) -> None:
        sock.setblocking(False)
        self._sockets.append(sock)
        self._bound[address, port] = sock
        self.address_map[address, port] = sock.getsockname()

    def _run(self) -> None:
        while True:
            for key, _ in self._selector.select():
                if key.data is None:
                    return
                with suppress(OSError):
                    key.data()

    def _answer(self, sock: socket.socket, address: str, handler: DatagramHandler) -> None:
        data, client = sock.recvfrom(4096)
        if reply := handler(data, address):
            sock.sendto(reply, client)

    def _accept(self, listener: socket.socket, address: str, port: int, handler: StreamHandler) -> None:
        sock, _ = listener.accept()
        self.connections.append(LoggedConnection(time.time(), address, port))
        sock.setblocking(True)
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        peer = Peer(sock, address, port)
        thread = self._peers[peer] = threading.Thread(target=self._serve, args=(peer, handler), daemon=True)
        thread.start()

    def _serve(self, peer: Peer, handler: StreamHandler) -> None:
        try:
            with suppress(OSError):
                handler(peer)
        finally:
            peer.close()
            del self._peers[peer]
