"""The lookups that only the `standards` scan makes."""

from contextlib import suppress

from scans.probes.dns import wire
from scans.probes.dns.client import Client
from scans.probes.dns.domain import MAX_MAIL_SERVERS
from scans.probes.dns.facts import DnsFacts
from scans.probes.dns.validator import Validator
from scans.probes.standards.facts import Denial


def mail_hosts(dns: DnsFacts) -> list[str]:
    return [host for host in dict.fromkeys(mx.host for mx in dns.mx) if host != wire.ROOT][:MAX_MAIL_SERVERS]


async def find_denial(client: Client, domain: str, dns: DnsFacts) -> Denial | None:
    """Reads the NSEC3PARAM record, or else the proof that there is none."""
    keys = dns.records["DNSKEY"]
    if not keys.known:
        return None
    if keys.aliases or not keys.signatures:
        return Denial("unsigned")
    found = await client.lookup(domain, wire.NSEC3PARAM, domain)
    with suppress(IndexError):  # a record that is cut short
        for rrset in filter(None, [found.own_records(), *found.authority()]):
            if rrset.type in (wire.NSEC3PARAM, wire.NSEC3):  # they begin alike
                data = rrset.data[0]
                return Denial("nsec3", iterations=int.from_bytes(data[2:4]), salt_length=data[4])
            if rrset.type == wire.NSEC:
                return Denial("nsec")
    return None


async def find_signed_mail_hosts(client: Client, domain: str, dns: DnsFacts) -> dict[str, bool | None] | None:
    """Says of each mail server whether its address records, or their absence, validate."""
    if not dns.records["MX"].known:
        return None
    validator = Validator(client)
    lookups = {host: client.lookup(host, wire.A, domain) for host in mail_hosts(dns)}
    return {host: await validator.is_secure(await lookup) for host, lookup in lookups.items()}
