"""A firewall on our side of a practice zone."""

import socket
from contextlib import ExitStack, contextmanager

# Linux refuses to connect to loopback's broadcast address, as it does where there is no route.
_UNREACHABLE = ("127.255.255.255", 9)


@contextmanager
def closed_ports(practice, ports, how="reset"):
    """Connections to these ports get a "reset", find the network "unreachable", or lose their packets ("drop")."""
    before = {place: endpoint for place, endpoint in practice.address_map.items() if place[1] in ports}
    with ExitStack() as stack:
        sink = stack.enter_context(socket.socket())
        sink.bind(("127.0.0.1", 0))
        if how == "drop":  # with its backlog full, a listener ignores further handshakes
            sink.listen(0)
            stack.enter_context(socket.create_connection(sink.getsockname()))
        practice.address_map.update(dict.fromkeys(before, _UNREACHABLE if how == "unreachable" else sink.getsockname()))
        try:
            yield
        finally:
            practice.address_map.update(before)
