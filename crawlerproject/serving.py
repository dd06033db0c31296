"""The application server, for `serve` and `demo`."""

import logging
import signal
import threading
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError

from crawlerproject.runtime.beat import embedded_beat
from crawlerproject.runtime.embedded import embedded_worker, unattended_work
from pipeline import shutdown

_MAX_UPLOAD = 8 * 2**30


def listen(host: str, port: int) -> Any:
    from waitress.server import create_server

    from crawlerproject.large_requests import CallerCheckingChannel
    from crawlerproject.wsgi import application

    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    listeners: dict[int, Any] = {}  # a name such as localhost gets several
    try:
        server = create_server(
            application,
            map=listeners,
            host=host,
            port=port,
            threads=8,
            ident="zonewatch",
            max_request_body_size=_MAX_UPLOAD,
            # Django reads X-Forwarded-Proto only when it is told that a proxy sets it.
            clear_untrusted_proxy_headers=not settings.SECURE_PROXY_SSL_HEADER,
        )
    except (OSError, ValueError) as error:
        raise CommandError(f"cannot listen on {host} port {port}: {error}") from None
    for listener in listeners.values():
        listener.channel_class = CallerCheckingChannel
    return server


def address(server: Any) -> str:
    several = getattr(server, "effective_listen", None)  # a name such as localhost has more than one address
    host, port = several[0] if several else (server.effective_host, server.effective_port)
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def answer_requests(server: Any) -> None:
    """Runs the server until it is interrupted, or the embedded worker dies. SIGTERM must raise SystemExit."""

    def end_with_the_worker() -> None:
        shutdown.worker_died.wait()
        signal.raise_signal(signal.SIGTERM)  # the server's loop has no other way out

    try:
        threading.Thread(target=end_with_the_worker, name="worker watch", daemon=True).start()
        server.run()
    finally:
        if shutdown.worker_died.is_set():
            raise CommandError(f"{shutdown.WORKER_DIED}. The next start goes on with its work.")


def serve(server: Any) -> None:
    """Answers requests until interrupted. Embedded, it runs beat and a worker meanwhile."""
    with unattended_work(), embedded_beat(), embedded_worker():
        answer_requests(server)
