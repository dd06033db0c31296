"""Looks for a mail server's TLSA records where a sender does (RFC 7672 2.2)."""

from typing import NamedTuple

from scans.probes.dns import wire
from scans.probes.dns.answers import LookupResult
from scans.probes.dns.client import Client
from scans.probes.dns.facts import Answer, DaneLookup, tlsa_owner
from scans.probes.dns.validator import Validator


class TlsaSearch(NamedTuple):
    lookup: DaneLookup
    answers: dict[str, Answer]  # by owner


async def find_tlsa(client: Client, validator: Validator, domain: str, host: str, mx_signed: bool | None) -> TlsaSearch:
    """Tries the name that the host is an alias of, and then the host's own."""
    addresses = await _address_answer(client, domain, host)
    bases = [host]
    if addresses.answer.aliases and addresses.answer.status != "cname_loop":
        bases.insert(0, addresses.answer.aliases[-1])
    answers: dict[str, Answer] = {}
    unsigned = None  # the first place with records that no sender would use
    for base in bases:
        path_signed = mx_signed
        if mx_signed is not False:
            path_signed = _both(mx_signed, await _leads_securely_to(base, host, addresses, validator))
        owner = tlsa_owner(base)
        if path_signed is False:
            # No sender asks, and some large hosts' name servers fail the question. So a failure means nothing.
            found = await client.lookup_unconfirmed(owner, wire.TLSA)
            if not found.answer.known:
                continue
        else:
            found = await client.lookup(owner, wire.TLSA, domain)
        answers[owner] = found.answer
        if found.answer.known and not found.answer.values:
            continue
        if path_signed is not False and (signed := _both(path_signed, await validator.is_secure(found))) is not False:
            return TlsaSearch(DaneLookup(base, signed), answers)
        unsigned = unsigned or base
    return TlsaSearch(DaneLookup(unsigned or host, signed=False), answers)


async def _address_answer(client: Client, domain: str, host: str) -> LookupResult:
    a, aaaa = client.lookup(host, wire.A, domain), client.lookup(host, wire.AAAA, domain)
    return max(await a, await aaaa, key=lambda found: (bool(found.answer.values), found.answer.known))


async def _leads_securely_to(base: str, host: str, addresses: LookupResult, validator: Validator) -> bool | None:
    if base == host and addresses.chain and addresses.answer.aliases:
        return await validator.first_alias_is_secure(addresses)
    return await validator.is_secure(addresses)


def _both(first: bool | None, second: bool | None) -> bool | None:
    if first is False or second is False:
        return False
    return first and second
