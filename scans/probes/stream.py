"""A TCP or TLS connection that cannot outlast its deadline or exceed its byte cap."""

import errno
import io
import os
import select
import socket
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Literal, TypeVar

from OpenSSL import SSL

T = TypeVar("T")

# Code decides on the kind of a failure. Its text is for people.
ErrorKind = Literal["timeout", "refused", "unreachable", "reset", "tls", "too_large", "protocol"]
NO_ANSWER: tuple[ErrorKind, ...] = ("timeout", "refused", "unreachable", "reset")  # the network may have caused these

_UNREACHABLE = (errno.ENETUNREACH, errno.EHOSTUNREACH, errno.ENETDOWN, errno.EHOSTDOWN, errno.EACCES, errno.EPERM)
_SEGMENTS_IN = slice(140, 144)  # tcpi_segs_in, in Linux's struct tcp_info


class TooLarge(OSError):
    pass


class TlsError(OSError):
    pass


class Prohibited(OSError):
    """A rule on this machine kept the connection from leaving it."""


class Declined(ConnectionRefusedError):
    """The connection was refused with a TCP reset, and not with the ICMP message that a firewall sends."""


def _has_received_segment(sock: socket.socket) -> bool:
    if sys.platform != "linux":
        return False
    info = sock.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _SEGMENTS_IN.stop)
    return any(info[_SEGMENTS_IN])


def describe(error: OSError) -> str:
    """Describes a failure in a few words, for the record."""
    if isinstance(error, TimeoutError):
        return "timed out"
    return os.strerror(error.errno).lower() if error.errno else str(error) or type(error).__name__


def kind_of(error: OSError) -> ErrorKind:
    """Sorts a failure. `protocol` is a reply that made no sense, or that ended early."""
    match error:
        case TimeoutError():
            return "timeout"
        case ConnectionRefusedError():
            return "refused"
        case ConnectionError():
            return "reset"
        case TlsError():
            return "tls"
        case TooLarge():
            return "too_large"
    return "unreachable" if error.errno in _UNREACHABLE else "protocol"


def _tls_error(error: SSL.Error) -> TlsError:
    stack = error.args[0] if error.args and isinstance(error.args[0], list) else []
    return TlsError(f"TLS: {stack[-1][-1] if stack else 'connection closed'}")


class Stream(io.RawIOBase):
    """Reads and writes one connection.

    Every failure is an OSError: TimeoutError at the deadline, TooLarge at the cap, TlsError from OpenSSL.
    """

    def __init__(self, sock: socket.socket, deadline: float, max_bytes: int) -> None:
        sock.setblocking(False)
        self.deadline = deadline
        self._socket = sock
        self._channel: socket.socket | SSL.Connection = sock
        self._allowance = max_bytes
        self._poll = select.poll()

    def connect(self, endpoint: tuple[str, int], seconds: float) -> None:
        code = self._socket.connect_ex(endpoint)
        if code in (errno.EPERM, errno.EACCES):  # reported later, it may be the other side's ICMP message
            raise Prohibited(code, os.strerror(code))
        if code == errno.EINPROGRESS:
            self._wait(select.POLLOUT, min(self.deadline, time.monotonic() + seconds))
            code = self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
        if code == errno.ECONNREFUSED and _has_received_segment(self._socket):
            raise Declined(code, os.strerror(code))
        if code:
            raise OSError(code, os.strerror(code))
        # The request follows the handshake's last flight at once, and must not wait for its acknowledgement.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    @property
    def local_address(self) -> str:
        return str(self._socket.getsockname()[0])

    def start_tls(
        self, context: SSL.Context, server_name: str | None, session: SSL.Session | None = None
    ) -> SSL.Connection:
        connection = SSL.Connection(context, self._socket)
        connection.set_connect_state()
        if session:
            connection.set_session(session)
        if server_name:
            connection.set_tlsext_host_name(server_name.encode())
        try:
            self._retry(connection.do_handshake)
        except SSL.Error as error:
            raise _tls_error(error) from None
        self._channel = connection
        return connection

    def save_session(self) -> SSL.Session | None:
        """Gives the TLS session, for a later connection to resume. Call it last before `close`."""
        if not isinstance(self._channel, SSL.Connection):
            return None
        self._channel.set_shutdown(SSL.SENT_SHUTDOWN)  # or OpenSSL would spoil the session as the connection is freed
        return self._channel.get_session()

    def renew(self, seconds: float) -> None:
        """Sets a new deadline, for another exchange on the same connection."""
        self.deadline = time.monotonic() + seconds

    def allow(self, max_bytes: int) -> None:
        """Sets a new byte cap, counted from now."""
        self._allowance = max_bytes

    def is_quiet(self) -> bool:
        """Has the other side neither sent anything nor hung up since the last read?"""
        self._poll.register(self._socket, select.POLLIN)
        return not self._poll.poll(0)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self.receive(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def receive(self, limit: int = 16384) -> bytes:
        """Reads some bytes, or none at the end."""
        if self._allowance <= 0:
            raise TooLarge("the reply exceeds the byte cap")
        try:
            data: bytes = self._retry(self._channel.recv, min(limit, self._allowance))
        except (SSL.ZeroReturnError, SSL.SysCallError):  # few servers end TLS in the proper way
            return b""
        except SSL.Error as error:
            raise _tls_error(error) from None
        self._allowance -= len(data)
        return data

    def sendall(self, data: bytes) -> None:
        try:
            while data:
                data = data[self._retry(self._channel.send, data, blocked_on=select.POLLOUT) :]
        except SSL.Error as error:
            raise _tls_error(error) from None

    def close(self) -> None:
        with suppress(OSError):
            self._socket.close()
        super().close()

    def _retry(self, operation: Callable[..., T], *arguments: Any, blocked_on: int = select.POLLIN) -> T:
        while True:
            if time.monotonic() >= self.deadline:
                raise TimeoutError
            try:
                return operation(*arguments)
            except SSL.WantReadError:
                self._wait(select.POLLIN, self.deadline)
            except SSL.WantWriteError:
                self._wait(select.POLLOUT, self.deadline)
            except BlockingIOError:
                self._wait(blocked_on, self.deadline)

    def _wait(self, event: int, deadline: float) -> None:
        self._poll.register(self._socket, event)
        if not self._poll.poll(max(0.0, deadline - time.monotonic()) * 1000):
            raise TimeoutError
