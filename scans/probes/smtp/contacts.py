"""How mail servers receive us on port 25."""

from collections.abc import Sequence
from dataclasses import replace

from scans.probes.contacts import Contact, Reception, Server, contact_each
from scans.probes.contract import ProbeContext
from scans.probes.smtp.context import MailContext
from scans.probes.smtp.dialogue import Measurement, measure


def contact_of(measurement: Measurement, timeout: float, domain: str = "", open_elsewhere: bool = False) -> Contact:
    """Says how a server received us.

    `timeout` is the time that a control gets. `open_elsewhere` says that the server greets on another port.
    """
    session = measurement.session
    reception: Reception
    if not measurement.connected:
        reception = "filtered" if measurement.prohibited or open_elsewhere else "unconnected"
    elif session.code != 220 or (session.refusal_code and not session.extensions):
        reception = "refused"
    elif session.error_kind:
        reception = "interrupted"
    else:
        reception = "answered" if measurement.seconds < timeout else "unfit"
    at = session.at if reception in ("answered", "unfit") else session.at + measurement.seconds
    return Contact(Server(session.address, session.port, measurement.host), reception, at, domain)


def check_servers(context: ProbeContext, servers: Sequence[Server]) -> list[Contact]:
    """Holds one conversation with each server. They greeted promptly before, so none gets the long wait."""
    timeout = context.connector.timeout
    impatient = replace(MailContext.of(context), greeting_timeout=timeout)

    def converse(server: Server) -> Contact:
        return contact_of(measure(impatient, server.host, server.address, server.port), timeout)

    return contact_each(context, servers, converse)
