"""The questions asked about one domain, in as few rounds as their dependencies allow."""

import re
from asyncio import Future
from dataclasses import replace
from typing import Literal

from scans.probes.connector import ConnectorRefusal
from scans.probes.dns import wire
from scans.probes.dns.answers import LookupResult
from scans.probes.dns.client import MAX_NAME_SERVERS, Client
from scans.probes.dns.dane import find_tlsa
from scans.probes.dns.delegation import ask_parent, check_server, servers_to_check
from scans.probes.dns.direct import NameServer
from scans.probes.dns.dnssec import ZoneCheck
from scans.probes.dns.facts import Answer, Delegation, DnsFacts, Dnssec, HostAddresses, Mx, ServerCheck
from scans.probes.dns.spf_lookups import follow_spf
from scans.probes.dns.validator import Validator
from scans.probes.names import site_of

MAX_MAIL_SERVERS = 10  # the most preferred ones are looked up
_DMARC_START = re.compile(r"[vV]\s*=\s*DMARC1")
RECORD_TYPES = {
    "NS": wire.NS,
    "SOA": wire.SOA,
    "MX": wire.MX,
    "TXT": wire.TXT,
    "CAA": wire.CAA,
    "HTTPS": wire.HTTPS,
    "DS": wire.DS,
    "DNSKEY": wire.DNSKEY,
    "CDS": wire.CDS,
}


class DnsScan:
    def __init__(self, client: Client, domain: str, opt_out: ConnectorRefusal | None) -> None:
        self.client = client
        self.domain = domain
        self.www = f"www.{domain}"
        self.opt_out = opt_out
        self.validator = Validator(client)
        self.hosts: dict[str, HostAddresses] = {}
        self.refusals = [opt_out] if opt_out else []

    def lookup(self, name: str, rdtype: int) -> Future[LookupResult]:
        return self.client.lookup(name, rdtype, self.domain)

    async def run(self) -> DnsFacts:
        spawn = self.client.loop.spawn
        parent = spawn(ask_parent(self.client, self.domain, may_contact=not self.opt_out))
        # Two questions first, so that a dead domain's servers are spared the rest.
        ns_lookup = self.lookup(self.domain, wire.NS)
        a_lookup = self.lookup(self.domain, wire.A)
        servers = spawn(self._servers(parent, ns_lookup))
        ns = (await ns_lookup).answer
        a = (await a_lookup).answer
        if any(answer.known and (answer.status != "nxdomain" or answer.aliases) for answer in (ns, a)):
            facts = await self._living()
        else:
            facts = await self._dead(await parent, ns if ns.known else a)
        checks = await servers
        if facts.status == "ok":  # last, because it judges the answers to all other questions
            facts = replace(facts, dnssec=await self._validate(facts.records["SOA"], await parent))
        hosts = dict(sorted(self.hosts.items()))  # not in the order in which the answers happened to come
        return replace(facts, delegation=await parent, servers=checks, hosts=hosts, refusals=tuple(self.refusals))

    async def _dead(self, delegation: Delegation, answer: Answer) -> DnsFacts:
        """Builds the facts of a domain that does not resolve. One answer stands for all the other questions."""
        status: Literal["nxdomain", "unreachable"] = "unreachable"
        if delegation.status == "nxdomain" or (answer.status == "nxdomain" and delegation.status != "ok"):
            status = "nxdomain"
        records = dict.fromkeys(RECORD_TYPES, answer)
        if status == "unreachable":
            records["DS"] = (await self.lookup(self.domain, wire.DS)).answer
        self.hosts |= dict.fromkeys((self.domain, self.www), HostAddresses(answer, answer))
        unknown = Dnssec("unknown", "The domain does not resolve.")
        return DnsFacts(status, records, dmarc=answer, mta_sts=answer, dnssec=unknown)

    async def _living(self) -> DnsFacts:
        domain, spawn = self.domain, self.client.loop.spawn
        asked = [(domain, rdtype) for rdtype in (*RECORD_TYPES.values(), wire.A, wire.AAAA)]
        asked += [(self.www, wire.A), (self.www, wire.AAAA), (f"_dmarc.{domain}", wire.TXT)]
        asked += [(f"_mta-sts.{domain}", wire.TXT)]
        started = [self.lookup(*question) for question in asked]
        found = {question: await each for question, each in zip(asked, started, strict=True)}
        records = {name: found[domain, rdtype].answer for name, rdtype in RECORD_TYPES.items()}
        for name in (domain, self.www):
            self.hosts[name] = HostAddresses(found[name, wire.A].answer, found[name, wire.AAAA].answer)

        listed = (value.split(" ", 1) for value in records["MX"].values)
        mx = [Mx(int(preference), host) for preference, host in listed]
        mx.sort(key=lambda each: (each.preference, each.host))
        mail_hosts = [host for host in dict.fromkeys(each.host for each in mx) if host != wire.ROOT][:MAX_MAIL_SERVERS]
        web_owners = [f"_443._tcp.{domain}", f"_443._tcp.{self.www}"]
        # TLSA means nothing in an unsigned zone.
        web_tlsa = {owner: self.lookup(owner, wire.TLSA) for owner in web_owners if records["DS"].values}
        spf_lookups = spawn(follow_spf(self.client, domain, records["TXT"]))
        await self._add_hosts(mail_hosts)
        mx_signed = await self.validator.is_secure(found[domain, wire.MX]) if mail_hosts else False
        started_searches = [
            spawn(find_tlsa(self.client, self.validator, domain, each, mx_signed)) for each in mail_hosts
        ]
        searches = {host: await each for host, each in zip(mail_hosts, started_searches, strict=True)}
        tlsa = {owner: answer for search in searches.values() for owner, answer in search.answers.items()}
        tlsa |= {owner: (await each).answer for owner, each in web_tlsa.items()}

        dmarc = found[f"_dmarc.{domain}", wire.TXT].answer
        has_own = not dmarc.known or any(_DMARC_START.match(value) for value in dmarc.values)
        inherited = not has_own and site_of(domain) != domain
        if inherited:
            dmarc = (await self.lookup(f"_dmarc.{site_of(domain)}", wire.TXT)).answer
        spf_includes, spf_targets = await spf_lookups
        return DnsFacts(
            "ok",
            records,
            mx=tuple(mx),
            dmarc=dmarc,
            dmarc_inherited=inherited,
            mta_sts=found[f"_mta-sts.{domain}", wire.TXT].answer,
            tlsa=tlsa,
            dane={host: search.lookup for host, search in searches.items()},
            spf_includes=spf_includes,
            spf_targets=spf_targets,
        )

    async def _add_hosts(self, names: list[str]) -> dict[str, HostAddresses]:
        hosts = await self.client.hosts(names, self.domain)
        for name, host in hosts.items():
            if name not in self.hosts:
                self.hosts[name] = _without_signatures(host)
        return hosts

    def _check(self, server: NameServer) -> Future[ServerCheck | ConnectorRefusal]:
        return self.client.once(check_server, self.client, self.domain, server)

    async def _check_early(self, names: tuple[str, ...], delegation: Delegation) -> None:
        """Starts on the servers that the parent names, so that a dead domain's timeouts run at the same time."""
        for server in servers_to_check(names, {}, delegation):
            self._check(server)
        for server in servers_to_check(names, await self.client.hosts(names, self.domain), delegation):
            self._check(server)

    async def _servers(self, parent: Future[Delegation], ns_lookup: Future[LookupResult]) -> tuple[ServerCheck, ...]:
        delegation = await parent
        in_parent = delegation.servers[:MAX_NAME_SERVERS]
        if not self.opt_out and not ns_lookup.done():
            await self._check_early(in_parent, delegation)
        ns = (await ns_lookup).answer
        in_zone = () if ns.aliases else ns.values[:MAX_NAME_SERVERS]
        names = list(dict.fromkeys(in_parent + in_zone))
        servers = servers_to_check(names, await self._add_hosts(names), delegation)
        if self.opt_out:
            return tuple(ServerCheck(*server, "not_scanned") for server in servers)
        started = [self._check(server) for server in servers]
        checks = []
        for server, each in zip(servers, started, strict=True):
            if isinstance(check := await each, ConnectorRefusal):
                self.refusals.append(check)
                check = ServerCheck(*server, "not_scanned")
            checks.append(check)
        return tuple(checks)

    async def _validate(self, soa: Answer, delegation: Delegation) -> Dnssec:
        zone = self.domain
        if delegation.status != "ok" and soa.known and (soa.aliases or not soa.values):
            zone = delegation.parent  # the name is not a zone of its own
            if zone in ("", wire.ROOT):
                return Dnssec("unknown", "The zone that holds this name could not be found.")
        answers = await self.client.answers_for(self.domain)
        return await ZoneCheck(self.client, self.validator, zone, self.domain).run(answers)


def _without_signatures(host: HostAddresses) -> HostAddresses:
    """Drops a host's signatures, since those of a provider's servers would be stored again with each customer."""
    if not host.a.signatures and not host.aaaa.signatures:
        return host
    return HostAddresses(replace(host.a, signatures=()), replace(host.aaaa, signatures=()))
