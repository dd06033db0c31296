from dataclasses import dataclass

from classification.registry import classifier
from classification.results import Finding, FindingKind, NotApplicable, label
from classification.standards_evidence import measured
from scans.probes.standards.facts import StandardsFacts

ITERATIONS = FindingKind(
    "dnssec.nsec3_iterations",
    "warning",
    "NSEC3 uses extra iterations",
    "They protect nothing, and resolvers may treat the zone as unsigned or fail (RFC 9276): set them to 0.",
)
SALT = FindingKind(
    "dnssec.nsec3_salt", "info", "NSEC3 uses a salt", "It protects nothing (RFC 9276): set the salt's length to 0."
)


@dataclass(frozen=True)
class DenialMethod:
    method: str | None = label("dns.denial", "Proof of absence")
    findings: tuple[Finding, ...] = ()


@classifier("dnssec_denial", version=1, findings=[ITERATIONS, SALT])
def classify(facts: StandardsFacts) -> DenialMethod:
    """How a signed zone proves absence: `nsec`, `nsec3` as RFC 9276 advises, `nsec3_salted` or `nsec3_iterated`."""
    denial = measured(facts, facts.denial, "the zone's proof of absence")
    if denial.kind == "unsigned":
        raise NotApplicable("the zone is not signed")
    salt = (SALT(f"The zone's NSEC3 records have a salt of {denial.salt_length} bytes."),) if denial.salt_length else ()
    if denial.iterations:
        iterations = ITERATIONS(f"The number of extra iterations in the zone's NSEC3 records is {denial.iterations}.")
        return DenialMethod("nsec3_iterated", (iterations, *salt))
    return DenialMethod("nsec3_salted" if salt else denial.kind, salt)
