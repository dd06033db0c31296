"""What is counted, and on which dashboard. It follows from the classifiers' registry."""

import json
from dataclasses import dataclass
from functools import cache
from typing import Any

from classification.outdated import scan_type_by_classifier
from classification.registry import classifiers, finding_kinds
from reports.models import Tally


@dataclass(frozen=True, slots=True)
class Topic:
    """One dashboard. Labels that no dashboard leads with follow on the one that their prefix names."""

    title: str
    leading: str  # the measures of its first charts, separated by spaces


TOPICS = {
    "content": Topic("Content", "content.type content.site_type content.cms content.shop content.language"),
    "web": Topic("Web", "web.status web.server web.https_redirect web.hsts"),
    "dns": Topic("DNS and DNSSEC", "dns.status dns.dnssec dns.dnssec_algorithm"),
    "mail": Topic("Mail", "mail.status mail.software mail.starttls mail.spf_strength mail.dmarc"),
    "tls": Topic("TLS", "tls.status tls.version tls.issuer"),
    "ipv6": Topic("IPv6", "ipv6.ready"),
    "standards": Topic("Standards", "standards.band standards.score"),
    "rpki": Topic("Routing", "rpki.web rpki.mail rpki.dns"),
    "providers": Topic("Providers", "dns.provider mail.provider hosting.provider hosting.asn hosting.country"),
    "findings": Topic("Findings", Tally.FINDINGS),
    "abuse": Topic("Abuse", "abuse.flagged abuse.phishing abuse.fake_shop abuse.compromised abuse.scam"),
    "other": Topic("Other", ""),
}
VERSION = "_version"


@dataclass(frozen=True, slots=True)
class Measure:
    name: str
    title: str
    classifier: str = ""
    scan_type: str = ""  # the last one that it rests on, and so the one whose opt-out explains a gap
    versions: str = ""  # the label that holds this product's version
    many: bool = False  # a domain can have several values, so the bars overlap


DOMAINS = Measure(Tally.DOMAINS, "Domains")
FINDINGS = Measure(Tally.FINDINGS, "Findings")


def label_measures() -> dict[str, Measure]:
    return _label_measures(tuple(classifiers()))


@cache
def _label_measures(names: tuple[str, ...]) -> dict[str, Measure]:
    rests_on = scan_type_by_classifier()
    found = {}
    for classifier in (classifiers()[name] for name in names):
        specs = {spec.name: spec for spec in classifier.labels.values() if not spec.quotes_page}
        for name, spec in specs.items():
            is_version = name.endswith(VERSION) and name.removesuffix(VERSION) in specs
            if spec.facet and not is_version:
                versions = name + VERSION if name + VERSION in specs else ""
                found[name] = Measure(name, spec.title, classifier.name, rests_on[classifier.name], versions, spec.many)
    return found


def measures() -> dict[str, Measure]:
    return {DOMAINS.name: DOMAINS, FINDINGS.name: FINDINGS, **label_measures()}


def topics() -> dict[str, list[Measure]]:
    known = {FINDINGS.name: FINDINGS, **label_measures()}
    found = {}
    for key, topic in TOPICS.items():
        found[key] = [known.pop(name) for name in topic.leading.split() if name in known]
    for name, measure in sorted(known.items()):
        found.get(name.partition(".")[0], found["other"]).append(measure)
    return {key: each for key, each in found.items() if each}


def as_text(value: Any) -> str:
    """Turns a label's value into the text that a tally holds."""
    return value if isinstance(value, str) else json.dumps(value)


def caption(measure: str, value: str) -> str:
    """Words a tally's value for display."""
    if measure == Tally.FINDINGS and (kind := finding_kinds().get(value)):
        return kind.title
    if measure == "hosting.asn":
        return f"AS{value}"
    if value in _CAPTIONS:
        return _CAPTIONS[value]
    return value.replace("_", " ") if value.replace("_", "").isalpha() and value.islower() else value


# A published policy of "absent" must not read like the state of that name.
_CAPTIONS = {"true": "yes", "false": "no", "absent": "no record", "no_mx": "no MX", "null_mx": "null MX"}
