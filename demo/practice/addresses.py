"""Who lives where. Nothing is ever sent to these addresses: the connector maps each to a loopback port."""

import ipaddress

NETWORKS = tuple(map(ipaddress.ip_network, ("192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24", "2001:db8::/32")))

RESOLVER = "192.0.2.53"
PARENT = "192.0.2.1"  # serves the root, `test`, and any other parent that a domain needs
PARENT_V6 = "2001:db8::1"
NAME_SERVERS = tuple(f"192.0.2.{n}" for n in range(11, 17))  # each serves every domain that is not lame
NAME_SERVER_V6 = "2001:db8::53"
LAME_NAME_SERVER = "192.0.2.21"

WEB_SERVERS = tuple(f"198.51.100.{n}" for n in range(1, 9))  # each serves every domain
WEB = WEB_SERVERS[0]
WEB_V6 = "2001:db8::80"
HTTP_ONLY = "198.51.100.80"  # port 443 is closed
HTTPS_ONLY = "198.51.100.43"  # port 80 is closed

MAIL_SERVERS = tuple(f"203.0.113.{n}" for n in range(1, 17))  # handed out to mail hosts as they are declared
MAIL_V6 = "2001:db8::25"

CLOSED = "198.51.100.99"  # refuses on every port
SILENT = "198.51.100.98"  # accepts on every port, and says nothing
FORBIDDEN = "10.9.8.7"  # outside NETWORKS. It listens, so a connection that should not be made shows in the logs
