"""The name that we give in EHLO: a full host name, or else an address literal (RFC 5321, 4.1.4)."""

import ipaddress

from scans.probes.names import BadName, normalise, parent_of

# No public name ends in one of these, and servers turn away clients that use them.
_LOCAL_ENDINGS = {"localdomain", "localhost", "local", "internal", "lan", "home", "corp", "arpa", "invalid"}


def address_literal(address: str) -> str:
    return f"[IPv6:{address.partition('%')[0]}]" if ":" in address else f"[{address}]"


def helo_name(name: str) -> str:
    """Gives a name or address in the form for EHLO. Empty if it is neither a full host name nor an address."""
    try:
        return address_literal(str(ipaddress.ip_address(name.lower().strip("[]").removeprefix("ipv6:"))))
    except ValueError:
        pass
    try:
        host = normalise(name)
    except BadName:
        return ""
    is_local = host.startswith("localhost.") or host.rpartition(".")[2].rstrip("46") in _LOCAL_ENDINGS
    return "" if is_local or "_" in host or not parent_of(host) else host
