"""Keeps TLS sessions between the requests for a site's assets. Resuming one costs both sides half the CPU."""

import threading
import time
from typing import NamedTuple

from OpenSSL import SSL

MAX_SESSIONS = 1000  # each holds its parsed certificates
_LIFETIME = 120  # seconds


class SessionKey(NamedTuple):
    origin: str
    address: str
    chain: tuple[str, ...]  # a resumed handshake shows no certificates, so it counts as showing these again


class SessionCache:
    """Any thread may use it. When it is full, new sessions are turned away: sites take turns, and would evict all."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._sessions: dict[SessionKey, tuple[float, SSL.Session]] = {}  # with its expiry; the oldest first

    def take(self, key: SessionKey) -> SSL.Session | None:
        """Gives a session once only, so that one which fails is not tried again."""
        with self._lock:
            self._drop_expired()
            _, session = self._sessions.pop(key, (0, None))
        return session

    def put(self, key: SessionKey, session: SSL.Session) -> None:
        with self._lock:
            self._drop_expired()
            self._sessions.pop(key, None)
            if len(self._sessions) < MAX_SESSIONS:
                self._sessions[key] = time.monotonic() + _LIFETIME, session

    def _drop_expired(self) -> None:
        now = time.monotonic()
        while self._sessions:
            key, (expires_at, _) = next(iter(self._sessions.items()))
            if expires_at > now:
                return
            del self._sessions[key]


sessions = SessionCache()
