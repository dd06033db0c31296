"""Judges a zone's DNSSEC: would validating resolvers accept every answer and denial that the scan got from it?"""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from scans.probes.dns import wire
from scans.probes.dns.answers import LookupResult, RRset
from scans.probes.dns.client import Client
from scans.probes.dns.facts import Dnssec
from scans.probes.dns.keys import algorithm_name, is_weak
from scans.probes.dns.rdata import Signature
from scans.probes.dns.signatures import DnssecFault, fault_in
from scans.probes.dns.trust import trust_at, zone_keys
from scans.probes.dns.validator import Validator

_HOUR, _DAY = 3600, 86400


class _Signed(NamedTuple):
    rrset: RRset
    signature: Signature


class ZoneCheck:
    def __init__(self, client: Client, validator: Validator, zone: str, domain: str) -> None:
        self._client = client
        self._validator = validator
        self._zone = zone
        self._name = wire.encode_name(zone)
        self._domain = domain

    async def run(self, answers: Sequence[LookupResult]) -> Dnssec:
        """Takes all answers of the scan, and leaves out the parts that belong to other zones."""
        ds = await self._client.lookup(self._zone, wire.DS, self._domain)
        if not ds.answer.known:
            return Dnssec("unknown", "The DS records could not be looked up.")
        dnskey = await self._client.lookup(self._zone, wire.DNSKEY, self._domain)
        if ds.own_records():
            result = await self._with_ds(ds, dnskey, [found for found in answers if found.rdtype != wire.DS])
        elif dnskey.own_records() and self._is_signed(answers):
            result = Dnssec(
                "insecure", "The zone is signed, but its parent holds no DS record for it.", ("missing_ds",)
            )
        else:
            return Dnssec("insecure", "The parent holds no DS record for the zone.")
        keys = zone_keys(dnskey)
        weak = ("weak_algorithm",) if any(map(is_weak, keys)) else ()
        algorithms = tuple(sorted(set(map(algorithm_name, keys))))
        return replace(result, problems=result.problems + weak, algorithms=algorithms)

    def _is_signed(self, answers: Sequence[LookupResult]) -> bool:
        """Looks for a signature on more than the keys, which may be all that is left of an earlier signer."""
        return any(each.rrset.type != wire.DNSKEY for each in self._signed_records(answers))

    async def _with_ds(self, ds: LookupResult, dnskey: LookupResult, answers: Sequence[LookupResult]) -> Dnssec:
        trust = await trust_at(self._client, self._name)
        if trust.name != self._name and trust.status == "bogus":
            return Dnssec("unknown", f"The chain of trust is broken above the zone, in {wire.name_text(trust.name)}.")
        if trust.fault:
            return _bogus([trust.fault])
        if not dnskey.answer.known and ds.verdict == "authentic" and await self._rejections(answers):
            return _bogus([DnssecFault("missing_signature", "The zone's DNSKEY records cannot be looked up.")])
        if trust.status != "secure":
            return Dnssec(trust.status, trust.reason)
        not_vouched_for = [found for found in answers if found.verdict != "authentic"]
        result = await self._judge_answers(not_vouched_for, trust.resolver_validates)
        return self._with_expiry(answers) if result.status == "secure" else result

    async def _judge_answers(self, answers: Sequence[LookupResult], resolver_validates: bool) -> Dnssec:
        faults = []
        in_this_zone = []
        undecided = False
        for found in answers:
            checks = await self._validator.checks_within(found, self._name)
            faults += [check.fault for check in checks if check.fault and check.zone == self._name]
            if any(check.status == "unknown" for check in checks):
                undecided = undecided or not (resolver_validates and found.verdict == "accepted")
            elif all(check.zone == self._name for check in checks):
                in_this_zone.append(found)
        if faults:
            return _bogus(faults)
        # The resolver may have seen what we did not, such as one server's unsigned copy.
        rejections = await self._rejections(in_this_zone)
        if resolver_validates and (explained := [reply for reply in rejections if reply.blames_dnssec()]):
            name = wire.name_text(explained[0].question[:-4])
            return _bogus([DnssecFault("bad_signature", f"A validating resolver rejects an answer about {name}.")])
        if rejections:
            return Dnssec("unknown", "The resolver rejects answers of the zone whose signatures are valid.")
        return Dnssec("unknown", "Some names of the zone could not be validated.") if undecided else Dnssec("secure")

    async def _rejections(self, answers: Sequence[LookupResult]) -> list[wire.DnsReply]:
        """Asks again for the rejected answers that never leave the zone, since a SERVFAIL can be transient."""
        rejected = [found.reply for found in answers if found.verdict == "rejected" and self._stays_within(found)]
        asked = [self._client.loop.spawn(self._client.check_again(each.question)) for each in rejected if each]
        replies = [await each for each in asked]
        return [reply for reply in replies if reply and reply.rcode == wire.SERVFAIL]

    def _stays_within(self, found: LookupResult) -> bool:
        names = [rrset.owner for rrset in found.chain] + ([found.denied] if found.denied else [])
        return found.answer.status != "cname_loop" and all(wire.is_within(name, self._name) for name in names)

    def _signed_records(self, answers: Sequence[LookupResult]) -> list[_Signed]:
        """Pairs each set of records that the zone signed with its signature that lasts longest."""
        signed = []
        for found in answers:
            for rrset in found.chain:
                if own := [signature for signature in rrset.signatures if signature.signer == self._name]:
                    signed.append(_Signed(rrset, max(own, key=lambda signature: signature.expiration)))
        return signed

    def _with_expiry(self, answers: Sequence[LookupResult]) -> Dnssec:
        if not (signed := self._signed_records(answers)):
            return Dnssec("secure")
        rrset, signature = min(signed, key=lambda each: each.signature.expiration)
        # Unbound accepts a signature for this long after its end, and other resolvers do not. If ours accepted one
        # that seems older still, then it is our clock that is wrong.
        grace = min(max((signature.expiration - signature.inception) / 10, _HOUR), _DAY)
        if 0 < time.time() - signature.expiration <= grace:
            return _bogus([fault_in(rrset, "expired_signature")])
        return Dnssec(
            "secure",
            expires_at=signature.expiration,
            signed_at=signature.inception,
            ttl=min(rrset.ttl, signature.original_ttl),
            original_ttl=signature.original_ttl,
        )


def _bogus(faults: Sequence[DnssecFault]) -> Dnssec:
    sentences: dict[str, str] = {}  # the first for each problem
    for fault in faults:
        sentences.setdefault(fault.problem, fault.sentence)
    return Dnssec("bogus", " ".join(sentences.values()), tuple(sentences))
