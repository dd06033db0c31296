"""An RDAP server on loopback, with its own bootstrap files."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


def entity(role, *emails, entities=()):
    properties = [["version", {}, "text", "4.0"], *(["email", {}, "text", email] for email in emails)]
    return {"objectClassName": "entity", "roles": [role], "vcardArray": ["vcard", properties], "entities": entities}


def network(*entities, name="HOSTER-NET", country=None):
    return {"objectClassName": "ip network", "name": name, "country": country, "entities": entities}


@contextmanager
def rdap_server(prefix="192.0.2.0/24"):
    """Yields its `url`, the `paths` asked for, and `answers` by address: JSON, bytes or a status."""
    state = SimpleNamespace(paths=[], answers={})

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.paths.append(self.path)
            services = [
                [["192.0.0.0/8"], [f"{state.url}wide/"]],
                [[prefix, "2001:db8::/32"], [f"{state.url}rir"]],
            ]
            answer = state.answers.get(self.path.removeprefix("/rir/ip/"), 404)
            if self.path in ("/ipv4.json", "/ipv6.json"):
                answer = {"version": "1.0", "services": services}
            self.send_response(answer if isinstance(answer, int) else 200)
            self.end_headers()
            self.wfile.write(answer if isinstance(answer, bytes) else json.dumps(answer).encode())

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    state.url = f"http://127.0.0.1:{server.server_port}/"
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    try:
        yield state
    finally:
        server.shutdown()
        server.server_close()
