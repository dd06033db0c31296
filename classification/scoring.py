"""The tests behind `standards.score`. Their points add up to 100, and docs/standards.md publishes them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from classification.inputs import Standing

# Gives whether the domain passes, or None if the test does not apply or could not be made.
Check = Callable[[Standing], bool | None]


@dataclass(frozen=True, slots=True)
class ScoreTest:
    name: str
    title: str
    points: int
    advice: str
    check: Check


@dataclass(frozen=True, slots=True)
class Part:
    name: str  # its label is `standards.NAME`
    title: str
    tests: tuple[ScoreTest, ...]

    @property
    def points(self) -> int:
        return sum(test.points for test in self.tests)


def _is(label: str, *passing: object) -> Check:
    return lambda standing: standing.labels[label] in passing if label in standing.labels else None


def _is_not(label: str, *failing: object) -> Check:
    return lambda standing: standing.labels[label] not in failing if label in standing.labels else None


def _free_of(classifier: str, *codes: str) -> Check:
    return lambda standing: standing.codes.isdisjoint(codes) if classifier in standing.determined else None


def _passes_all(outcomes: Iterable[bool | None]) -> bool | None:
    made = [outcome for outcome in outcomes if outcome is not None]
    return all(made) if made else None


def _all(*checks: Check) -> Check:
    return lambda standing: _passes_all(check(standing) for check in checks)


def _if_signed(check: Check) -> Check:
    """Fails a zone that is not validly signed, which must not outscore one that is signed poorly."""
    return _all(_is("dns.dnssec", "secure"), check)


def _if_mail(check: Check) -> Check:
    return lambda standing: None if standing.labels.get("mail.status") in ("no_mx", "null_mx") else check(standing)


def _if_site(check: Check) -> Check:
    """Leaves out a domain whose web server never answered, and fails a site that has no TLS at all."""

    def checked(standing: Standing) -> bool | None:
        if standing.labels.get("web.status") in ("no_address", "unreachable", "forbidden"):
            return None
        return False if standing.labels.get("tls.status") == "none" else check(standing)

    return checked


def _authenticates_mail(standing: Standing) -> bool | None:
    """Passes with either DANE or MTA-STS, and so fails only when both are known to be lacking."""
    labels = standing.labels
    has_policy = labels.get("mail.mta_sts_mode") == "enforce" and "mail.mta_sts_mismatch" not in standing.codes
    if labels.get("mail.dane") == "full" or has_policy:
        return True
    is_policy_known = (
        labels.get("mail.mta_sts") in ("absent", "invalid") or "mail_mta_sts_policy" in standing.determined
    )
    return False if "mail.dane" in labels and is_policy_known else None


def _asks_for_tls_reports(standing: Standing) -> bool | None:
    """Leaves out a domain whose MX records could not be looked up, since it may take no mail."""
    is_mx_known = "mail.status" in standing.labels or "mail.mx_dnssec" in standing.labels
    return _is("mail.tls_rpt", True)(standing) if is_mx_known else None


_DNS = (
    ScoreTest(
        "delegation",
        "Every name server answers, and parent and zone agree",
        6,
        "Repair or remove the name servers that the findings name.",
        _all(
            _free_of("dns_delegation", "dns.lame_server", "dns.unreachable_server", "dns.ns_mismatch", "dns.no_soa"),
            _free_of("dns_server_names", "dns.glue_mismatch", "dns.ns_is_alias"),
        ),
    ),
    ScoreTest(
        "two_servers",
        "At least two name servers",
        4,
        "Add a second name server.",
        _is_not("dns.redundancy", "single_server"),
    ),
    ScoreTest(
        "two_networks",
        "Name servers in at least two networks",
        2,
        "Put one name server in another network.",
        _is("dns.redundancy", "diverse"),
    ),
    ScoreTest(
        "tcp_and_edns",
        "Name servers answer over TCP and with EDNS",
        3,
        "Open TCP port 53, and update the name servers' software.",
        _all(_is("dns.tcp", True), _is("dns.edns", True)),
    ),
)
_DNSSEC = (
    ScoreTest(
        "signed",
        "The zone is validly signed",
        12,
        "Sign the zone, and give the registrar its DS record.",
        _is("dns.dnssec", "secure"),
    ),
    ScoreTest(
        "sound_signing",
        "Sound algorithms, DS digest and NSEC3 parameters",
        3,
        "Sign with ECDSAP256SHA256, a SHA-256 DS record and no extra NSEC3 iterations.",
        _if_signed(
            _all(
                _free_of("dnssec", "dnssec.weak_algorithm"),
                _free_of("dnssec_ds", "dnssec.sha1_ds"),
                _free_of("dnssec_denial", "dnssec.nsec3_iterations"),
            )
        ),
    ),
)
_MAIL = (
    ScoreTest(
        "spf",
        "SPF ends in -all or ~all",
        5,
        'Publish an SPF record. A domain that sends no mail needs only "v=spf1 -all".',
        _is("mail.spf_strength", "strict", "soft"),
    ),
    ScoreTest(
        "dmarc",
        "DMARC rejects or quarantines forged mail",
        6,
        "Publish a DMARC record with p=reject or p=quarantine.",
        _is("mail.dmarc", "reject", "quarantine"),
    ),
    ScoreTest(
        "mx_hosts",
        "Every MX host has an address, and is no alias",
        2,
        "Name only hosts that have address records of their own.",
        _if_mail(
            _all(_free_of("mail_mx_hosts", "mail.mx_unresolvable"), _free_of("mail_mx_names", "mail.mx_is_alias"))
        ),
    ),
    ScoreTest(
        "starttls",
        "Every mail server has STARTTLS",
        5,
        "Turn on STARTTLS.",
        _if_mail(_free_of("mail_starttls", "mail.no_starttls")),
    ),
    ScoreTest(
        "authenticated_tls",
        "Senders can authenticate the mail servers, by DANE or MTA-STS",
        4,
        "Publish TLSA records, or an MTA-STS policy in the mode enforce.",
        _if_mail(_authenticates_mail),
    ),
    ScoreTest(
        "mx_signed",
        "The mail servers' own zones are signed",
        2,
        "Ask the mail provider to sign its zone.",
        _if_mail(_is("mail.mx_dnssec", "full")),
    ),
    ScoreTest(
        "tls_reports",
        "TLS reporting",
        1,
        "Publish a TLSRPT record at _smtp._tls.",
        _if_mail(_asks_for_tls_reports),
    ),
)
_WEB = (
    ScoreTest(
        "certificate",
        "A valid certificate with a strong key and signature",
        8,
        "Install a certificate from a public authority, with its whole chain.",
        _if_site(_all(_is("tls.status", "valid"), _is("tls.weak_certificate", False))),
    ),
    ScoreTest(
        "https_redirect",
        "HTTP redirects to HTTPS",
        4,
        "Redirect every plain HTTP request to HTTPS.",
        _if_site(_is("web.https_redirect", True)),
    ),
    ScoreTest("hsts", "HSTS", 4, "Send a Strict-Transport-Security header.", _if_site(_is("web.hsts", True))),
    ScoreTest(
        "tls_versions",
        "Nothing older than TLS 1.2 is accepted",
        5,
        "Turn off TLS 1.0 and 1.1.",
        _if_site(_all(_is("tls.oldest_version", "TLSv1.2", "TLSv1.3"), _is_not("tls.version", "1.0", "1.1"))),
    ),
    ScoreTest("caa", "CAA", 2, "Name your certificate authority in a CAA record.", _if_site(_is("dns.caa", True))),
    ScoreTest(
        "security_txt",
        "A valid security.txt",
        2,
        "Publish /.well-known/security.txt with a Contact and an Expires field.",
        _if_site(_is("web.security_txt", "valid")),
    ),
)
_IPV6 = (
    ScoreTest("ipv6_dns", "A name server on IPv6", 3, "Give a name server an AAAA record.", _is("ipv6.dns", True)),
    ScoreTest(
        "ipv6_web",
        "The site answers over IPv6",
        4,
        "Publish AAAA records, and have the web server listen there.",
        _all(_is("ipv6.web", True), _is("ipv6.web_reachable", True)),
    ),
    ScoreTest(
        "ipv6_mail",
        "A mail server answers over IPv6",
        3,
        "Give a mail server an AAAA record, and have it listen there.",
        _all(_is("ipv6.mail", True), _is("ipv6.mail_reachable", True)),
    ),
)
_ROA = "Ask the network's operator to publish a ROA that matches its route."
_ROUTING = (
    ScoreTest("rpki_dns", "The name servers' routes are valid in the RPKI", 3, _ROA, _is("rpki.dns", "valid")),
    ScoreTest("rpki_web", "The site's routes are valid in the RPKI", 4, _ROA, _is("rpki.web", "valid")),
    ScoreTest("rpki_mail", "The mail servers' routes are valid in the RPKI", 3, _ROA, _is("rpki.mail", "valid")),
)
PARTS = (
    Part("dns", "DNS", _DNS),
    Part("dnssec", "DNSSEC", _DNSSEC),
    Part("mail", "Mail", _MAIL),
    Part("web", "Web and TLS", _WEB),
    Part("ipv6", "IPv6", _IPV6),
    Part("routing", "Routing", _ROUTING),
)
