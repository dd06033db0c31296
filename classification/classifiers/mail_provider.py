from dataclasses import dataclass

from classification.dns_evidence import mail_servers, require_resolving
from classification.inputs import Subject
from classification.providers import SELF_HOSTED, provider_of
from classification.registry import classifier
from classification.results import NotApplicable, label
from scans.probes.dns.facts import DnsFacts


@dataclass(frozen=True)
class MailProvider:
    provider: str | None = label("mail.provider", "Mail provider")


@classifier("mail_provider", version=1)
def classify(dns: DnsFacts, subject: Subject) -> MailProvider:
    """Who runs the most preferred mail server: a known company, else its registrable domain, or `self-hosted`."""
    require_resolving(dns)
    if not (hosts := mail_servers(dns)):
        raise NotApplicable("the domain names no mail server")
    # An MX host under the domain's own name may be only an alias of a provider's.
    aliases = dns.hosts[hosts[0]].a.aliases if hosts[0] in dns.hosts else ()
    provider = provider_of("mail", hosts[0], subject.name)
    if aliases and provider == SELF_HOSTED:
        provider = provider_of("mail", aliases[-1], subject.name)
    return MailProvider(provider)
