"""What the practice servers saw, so that a test can audit a scan's conduct. Times are time.time()."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class LoggedConnection:
    """A TCP connection that was accepted."""

    at: float
    address: str
    port: int


@dataclass(frozen=True, slots=True)
class DnsQuery:
    at: float
    address: str  # of the server
    name: str  # lower case, without the final dot; the root is "."
    type: str
    tcp: bool
    recursion_desired: bool
    dnssec_ok: bool
    checking_disabled: bool


@dataclass(frozen=True, slots=True)
class MailCommand:
    at: float
    address: str
    port: int
    verb: str
    argument: str
    tls: bool


@dataclass(slots=True)
class WebRequest:
    """Logged on arrival. `ended_at` is set just before the last byte is sent, or when the client hangs up."""

    started_at: float
    address: str
    scheme: str
    method: str
    host: str
    path: str  # with its query, read as Latin-1
    headers: dict[str, str]  # by lower-case name
    ended_at: float | None = None

    @property
    def url(self) -> str:
        return f"{self.scheme}://{self.host}{self.path}"

    @property
    def user_agent(self) -> str:
        return self.headers.get("user-agent", "")
