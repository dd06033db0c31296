from collections import Counter
from urllib.parse import urlsplit

from classification.registry import classifiers
from classification.runner import Runner
from demo.practice.showcase import showcase, suspicious_urls
from scans.probes.contract import Target
from scans.probes.dns.facts import DnsFacts
from scans.probes.dns.probe import probe_dns
from scans.probes.names import normalise
from scans.probes.smtp.facts import SmtpFacts
from scans.probes.smtp.probe import probe_smtp
from scans.probes.web.markup import parse
from tests.support.probes import run_to_end


def test_every_domain_can_be_imported_and_every_reported_page_exists():
    domains = {normalise(domain.name): domain for domain in showcase()}
    assert len(domains) == len(showcase()) > 50
    assert all(d.registrar and d.contact.endswith(".test") and d.registered_days_ago for d in domains.values())
    assert len(suspicious_urls()) == 2
    for url in map(urlsplit, suspicious_urls()):
        assert 'type="password"' in domains[url.hostname].pages[url.path]


def test_every_asset_exists():
    assets = [
        (path, domain.pages)
        for domain in showcase()
        if isinstance(page := domain.pages.get("/"), str)
        for path in parse(page).root.xpath("//link/@href | //img/@src")
    ]
    assert assets
    assert [path for path, pages in assets if path not in pages] == []


def test_its_dns_and_mail_show_every_outcome(practice, patient_context):
    practice.add(*showcase())
    types = frozenset({"dns", "smtp"})
    found = run_to_end(probe_dns, patient_context, [Target(domain.name, types) for domain in showcase()])
    targets = [Target(name, types, outcomes[-1].facts) for name, outcomes in found.items()]
    mail = run_to_end(probe_smtp, patient_context, targets)
    wanted = [classifiers()[f"mail_{name}"] for name in ("status", "software", "starttls", "certificate", "mx_hosts")]
    seen = Counter()
    for target in targets:
        dns, smtp = target.facts["dns"], mail[target.domain][-1].facts["smtp"]
        seen.update([f"dns {dns.status}", dns.dnssec.status])
        for result in Runner().run({DnsFacts: dns, SmtpFacts: smtp}, wanted).values():
            seen.update([*result.labels.values(), *(finding.code for finding in result.findings)])
    assert {"dns nxdomain", "dns unreachable", "secure", "insecure", "bogus"} <= set(seen)
    assert {"ok", "refused", "unreachable", "null_mx", "no_mx", "postfix", "exim", "exchange", "sendmail"} <= set(seen)
    assert seen["mail.mx_unresolvable"] == seen["mail.no_starttls"] == seen["mail.bad_certificate"] == 1
    assert set(Counter((each.address, each.port) for each in practice.connections if each.port != 53).values()) == {1}
