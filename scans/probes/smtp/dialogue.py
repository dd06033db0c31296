"""One conversation with a mail server. It says EHLO, HELO, STARTTLS and QUIT, and nothing else."""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from scans.probes.names import BadName, normalise
from scans.probes.smtp.context import MailContext
from scans.probes.smtp.facts import Session
from scans.probes.smtp.helo import address_literal
from scans.probes.stream import ErrorKind, Prohibited, Stream, TlsError, describe, kind_of
from scans.probes.text import from_wire
from scans.probes.tls import Handshake, shake_hands

MAX_BYTES = 65536
FAILURE_LIFE = 1800  # seconds; failed scans are tried again after an hour, and must then measure afresh

_MAX_LINES = 40
_MAX_LINE = 512
_QUIT_SECONDS = 1
_REPLY_LINE = re.compile(rb"([2-5][0-9][0-9])(?![0-9])([- ]?)(.*)", re.S)


@dataclass(frozen=True, slots=True)
class Measurement:
    """A session whose certificate is not judged yet, since each domain may know the server by another name."""

    session: Session
    host: str  # the name that was asked for
    handshake: Handshake | None
    temporary: bool  # it failed in a way that may soon pass
    seconds: float = 0
    connected: bool = True
    prohibited: bool = False  # by this machine

    @property
    def handshake_failed(self) -> bool:
        return self.session.starttls is False and self.session.error_kind == "tls"

    @property
    def reached_starttls(self) -> bool:
        """Did the server show whether STARTTLS works, or put it off?"""
        session = self.session
        return session.starttls is not None or bool(session.refusal_code and session.extensions)

    @property
    def stale(self) -> bool:
        return self.temporary and time.time() - self.session.at > FAILURE_LIFE


def _lines(stream: Stream) -> Iterator[bytes]:
    rest = b""
    while data := stream.read(4096):
        *whole, rest = (rest + data).split(b"\n")
        yield from whole
    if rest:
        yield rest


class _Dialogue:
    """One SMTP conversation. Its attributes hold what was learnt so far, however it ends."""

    def __init__(self, helo_name: str, server_name: str) -> None:
        self.helo_name, self.server_name = helo_name, server_name
        self.code: int | None = None
        self.banner: list[str] = []
        self.extensions: list[str] = []
        self.starttls: bool | None = None
        self.handshake: Handshake | None = None
        self.error = ""
        self.last_code = 0
        self.refusal_code: int | None = None

    def hold(self, stream: Stream, implicit_tls: bool, greeting_timeout: float, timeout: float) -> None:
        self._stream, self._incoming = stream, _lines(stream)
        self.helo_name = self.helo_name or address_literal(stream.local_address)
        stream.renew(greeting_timeout)
        if implicit_tls:
            self._secure()
        self.code = self._read_reply(self.banner)
        stream.renew(timeout)
        if self.code == 220 and self._introduce() and not implicit_tls:
            self._try_starttls()
        stream.deadline = min(stream.deadline, time.monotonic() + _QUIT_SECONDS)
        with suppress(OSError):
            stream.sendall(b"QUIT\r\n")
            next(self._incoming, None)

    def _introduce(self) -> bool:
        lines: list[str] = []
        code = self._say(f"EHLO {self.helo_name}", lines)
        if code == 250:
            self.extensions += [line for line in lines[1:] if line and line not in self.extensions]
        elif code >= 500 and not self.handshake:
            code = self._say(f"HELO {self.helo_name}", [])
        if code != 250:
            self.refusal_code, self.error = code, f"it answered our greeting with {code}"
        return code == 250

    def _try_starttls(self) -> None:
        if "STARTTLS" not in map(str.upper, self.extensions):
            self.starttls = False
        elif (code := self._say("STARTTLS", [])) != 220:
            self.refusal_code, self.error = code, f"it answered STARTTLS with {code}"
            self.starttls = None if 400 <= code < 500 else False
        else:
            try:
                self._secure()
            except TlsError:
                self.starttls = False
                raise
            self.starttls = True
            self._introduce()  # some extensions, such as AUTH, are offered only now

    def _secure(self) -> None:
        self.handshake = shake_hands(self._stream, self.server_name)
        self._incoming = _lines(self._stream)  # RFC 3207: whatever came before the handshake is void

    def _say(self, command: str, lines: list[str]) -> int:
        self._stream.sendall(f"{command}\r\n".encode())
        return self._read_reply(lines)

    def _read_reply(self, lines: list[str]) -> int:
        """Gives its code, and adds its text to `lines`."""
        for line in self._incoming:
            match = _REPLY_LINE.match(line)
            if len(lines) < _MAX_LINES:
                lines.append(from_wire((match[3] if match else line).strip(), _MAX_LINE))
            if match and match[2] != b"-":
                self.last_code = int(match[1])
                return self.last_code
            if not match and len(lines) == 1:  # later in a reply, it is just a carelessly wrapped line
                raise OSError("the reply is not SMTP")
        raise ConnectionError("the server closed the connection")


def _server_name(host: str, address: str) -> str:
    """Gives the name for SNI. If the MX record holds no host name it gives the address, for which no SNI is sent."""
    try:
        return normalise(host)
    except BadName:
        return address


def measure(context: MailContext, host: str, address: str, port: int) -> Measurement:
    """Holds one conversation. Whatever the server does is a result. Raises Refused or Outage."""
    at = time.time()
    started = time.monotonic()
    timeout = context.connector.timeout
    talk = _Dialogue(context.helo_name, _server_name(host, address))
    connected = prohibited = False
    error_kind: ErrorKind | None = None
    try:
        with context.connector.open("smtp", host, address, port, MAX_BYTES) as stream:
            connected = True
            # Only port 25 delays its greeting on purpose, to catch senders of spam.
            greeting_timeout = context.greeting_timeout if port == 25 else timeout
            talk.hold(stream, port == 465, greeting_timeout, timeout)
        temporary = 400 <= talk.last_code < 500
    except OSError as error:
        talk.error = describe(error)
        error_kind = kind_of(error)
        prohibited = isinstance(error, Prohibited)
        # Most mail servers take no submissions, so a closed port other than 25 is no failure.
        temporary = port == 25 or error_kind != "refused"
    session = Session(
        address,
        port,
        at,
        talk.code,
        tuple(talk.banner),
        tuple(talk.extensions),
        talk.starttls,
        error=talk.error,
        error_kind=error_kind,
        refusal_code=talk.refusal_code,
    )
    return Measurement(session, host, talk.handshake, temporary, time.monotonic() - started, connected, prohibited)
