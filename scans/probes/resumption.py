"""TLS sessions as bytes, so that a later round can resume one on any worker. That spares the server a signature.

pyOpenSSL has no public way to do this. Should its bindings change, every handshake is simply a full one.
"""

from contextlib import suppress
from typing import Any

from OpenSSL import SSL

_MAX_BYTES = 16384


def _bindings() -> tuple[Any, Any]:
    internals: Any = SSL
    return internals._ffi, internals._lib


def saved(connection: Any) -> bytes:
    """Call it after the reply: TLS 1.3 sends its tickets once the handshake is over."""
    with suppress(AttributeError):
        ffi, lib = _bindings()
        session = lib.SSL_get_session(connection._ssl)
        if session != ffi.NULL and 0 < (size := lib.i2d_SSL_SESSION(session, ffi.NULL)) <= _MAX_BYTES:
            buffer = ffi.new("unsigned char[]", size)
            lib.i2d_SSL_SESSION(session, ffi.new("unsigned char **", buffer))
            return bytes(ffi.buffer(buffer))
    return b""


def offer(connection: Any, data: bytes) -> None:
    with suppress(AttributeError):
        ffi, lib = _bindings()
        buffer = ffi.from_buffer("unsigned char[]", data)
        session = lib.d2i_SSL_SESSION(ffi.NULL, ffi.new("unsigned char **", buffer), len(data))
        if session == ffi.NULL:
            lib.ERR_clear_error()
        else:
            lib.SSL_set_session(connection._ssl, session)
            lib.SSL_SESSION_free(session)


def was_resumed(connection: Any) -> bool:
    with suppress(AttributeError):
        return bool(_bindings()[1].SSL_session_reused(connection._ssl))
    return False
