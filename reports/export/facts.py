"""The flat tables that are made from the facts of the built-in scan types."""

from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

from classification.reported_urls import public_render, public_web
from reports.export.tables import SCAN, Column, Row, Table, fitted
from scans.probes.dns.facts import Answer, DnsFacts
from scans.probes.render.facts import RenderFacts
from scans.probes.smtp.facts import SmtpFacts
from scans.probes.tls import TlsSession
from scans.probes.web.facts import ContentFacts, WebFacts

Flatten = Callable[[str, Any], Iterable[Row]]  # from a domain and its facts to rows, without the columns of SCAN
DETAILS: dict[str, list[tuple[Table, Flatten]]] = {}  # by scan type


def _table(kind: str, name: str, *columns: Column) -> Callable[[Flatten], Flatten]:
    def add(flatten: Flatten) -> Flatten:
        meaning = " ".join((flatten.__doc__ or "").split())
        DETAILS.setdefault(kind, []).append((Table(name, kind, meaning, (*SCAN, *columns)), flatten))
        return flatten

    return add


def _answers(domain: str, dns: DnsFacts) -> Iterator[tuple[str, str, str, Answer | None]]:
    for record_type, answer in dns.records.items():
        yield "domain", domain, record_type, answer
    for name, host in dns.hosts.items():
        role = {domain: "domain", f"www.{domain}": "www"}.get(name, "server")
        yield role, name, "A", host.a
        yield role, name, "AAAA", host.aaaa
    yield "dmarc_inherited" if dns.dmarc_inherited else "dmarc", f"_dmarc.{domain}", "TXT", dns.dmarc
    yield "mta_sts", f"_mta-sts.{domain}", "TXT", dns.mta_sts
    yield from (("dane", name, "TLSA", answer) for name, answer in dns.tlsa.items())
    yield from (("spf_include", name, "TXT", answer) for name, answer in dns.spf_includes.items())


@_table(
    "dns",
    "dns_records",
    Column("purpose", "string", "domain, www, server, dmarc, dmarc_inherited, mta_sts, dane or spf_include"),
    Column("name", "string", "The name that was asked for"),
    Column("record_type", "string", "Such as A, MX or TXT"),
    Column("status", "string", "ok. Absent: nodata, nxdomain, cname_loop. Anything else: could not tell"),
    Column("rdata", "string", "The record in zone-file form, with TXT unquoted. Null if the answer had none"),
    Column("ttl", "bigint", "In seconds"),
    Column("aliases", "string", "The CNAME targets on the way, separated by spaces"),
    Column("signed", "boolean", "Whether signatures were recorded with it"),
    Column("asn", "bigint", "The network of an address, if MMDB files are set"),
    Column("country", "string", "Its country code"),
)
def _dns_records(domain: str, dns: DnsFacts) -> Iterator[Row]:
    """One row per record, and one for each question whose answer had no record."""
    for purpose, name, record_type, answer in _answers(domain, dns):
        if answer:
            question = purpose, name, record_type, answer.status
            ttl = answer.ttl if answer.values else None
            aliases = " ".join(answer.aliases) or None
            for value in answer.values or [None]:
                origin = dns.origins.get(value or "")
                asn = origin.asn if origin else None
                country = origin.country if origin else None
                yield *question, value, ttl, aliases, bool(answer.signatures), asn, country or None


@_table(
    "dns",
    "name_servers",
    Column("host", "string", "The name server"),
    Column("in_parent", "boolean", "Whether the parent zone lists it. Null: could not tell"),
    Column("in_zone", "boolean", "Whether the domain's own zone lists it. Null: could not tell"),
    Column("address", "string", "The address that was asked. Null if none was"),
    Column("status", "string", "ok, no_soa, lame, no_reply or not_scanned"),
    Column("serial", "bigint", "Of the SOA record that it gave"),
    Column("software", "string", "Its answer to version.bind"),
)
def _name_servers(domain: str, dns: DnsFacts) -> Iterator[Row]:
    """One row per address of each name server."""
    parent = dns.delegation.servers if dns.delegation and dns.delegation.status != "unknown" else None
    answer = dns.records.get("NS")
    zone = answer.values if answer and answer.known else None
    lists = [None if names is None else {name.removesuffix(".") for name in names} for names in (parent, zone)]
    for host in sorted({check.host for check in dns.servers}.union(*filter(None, lists))):
        checks = [(c.address or None, c.status, c.serial, c.software or None) for c in dns.servers if c.host == host]
        in_parent, in_zone = (None if names is None else host in names for names in lists)
        for check in checks or [(None, "not_scanned", None, None)]:
            yield host, in_parent, in_zone, *check


_TLS = (
    Column("tls_version", "string", "Null without TLS"),
    Column("tls_cipher", "string", "The cipher suite"),
    Column("tls_status", "string", "valid, expired, not_yet_valid, self_signed, wrong_name or untrusted"),
    Column("certificate_sha256", "string", "Of the server's own certificate"),
)
_CERTIFICATE = (
    Column("sha256", "string", "Of the certificate in DER form"),
    Column("subject", "string", "Its common name"),
    Column("organisation", "string", "Of the subject"),
    Column("issuer", "string", "The issuer's common name"),
    Column("issuer_organisation", "string", "Of the issuer"),
    Column("not_before", "timestamp", "Null if the certificate cannot be parsed"),
    Column("not_after", "timestamp", "Null if the certificate cannot be parsed"),
    Column("names", "string", "The first 20 names that it is for, separated by spaces"),
    Column("name_count", "bigint", "How many names it is for"),
    Column("public_key", "string", "Such as RSA 2048"),
    Column("self_signed", "boolean", "Whether subject and issuer are the same"),
    Column("chain", "string", "The SHA-256 of each certificate as sent, separated by spaces"),
)


def _tls(tls: TlsSession | None) -> Row:
    if not tls:
        return (None,) * len(_TLS)
    return tls.version, tls.cipher, tls.verdict, next(iter(tls.chain), None)


def _certificates(sessions: Iterable[TlsSession | None]) -> Iterator[Row]:
    for sha256, tls in {tls.chain[0]: tls for tls in sessions if tls and tls.chain}.items():
        leaf = tls.leaf
        parties = (text or None for text in (leaf.subject, leaf.organisation, leaf.issuer, leaf.issuer_organisation))
        scope = leaf.not_before, leaf.not_after, " ".join(leaf.names), leaf.name_count
        yield sha256, *parties, *scope, leaf.key or None, leaf.self_signed, " ".join(tls.chain)


@_table(
    "smtp",
    "mail_sessions",
    Column("host", "string", "The mail server"),
    Column("preference", "bigint", "Of its MX record"),
    Column("resolved", "string", "ok, no_address or unknown"),
    Column("address", "string", "Null if no connection was tried"),
    Column("port", "bigint", "25, 465 or 587"),
    Column("connected_at", "timestamp", "Domains share sessions, so this may be before the scan"),
    Column("code", "bigint", "Of the greeting. Null if there was none"),
    Column("banner", "string", "The lines of the greeting"),
    Column("extensions", "string", "The lines of the answer to EHLO"),
    Column("starttls", "boolean", "Whether it worked. Null on port 465, or if the dialogue ended earlier"),
    *_TLS,
    Column("error", "string", "What went wrong"),
)
def _mail_sessions(domain: str, smtp: SmtpFacts) -> Iterator[Row]:
    """One row per connection to a mail server, and one for each server to which none was tried."""
    for server in smtp.servers:
        about = server.host, server.preference, server.resolved
        if not server.sessions:
            yield about + (None,) * 12
        for each in server.sessions:
            said = each.code, "\n".join(each.banner) or None, "\n".join(each.extensions) or None, each.starttls
            at = datetime.fromtimestamp(each.at, UTC)
            yield *about, each.address, each.port, at, *said, *_tls(each.tls), each.error or None


@_table("smtp", "mail_certificates", *_CERTIFICATE)
def _mail_certificates(domain: str, smtp: SmtpFacts) -> Iterator[Row]:
    """One row per certificate that a domain's mail servers showed in a scan."""
    return _certificates(session.tls for server in smtp.servers for session in server.sessions)


@_table(
    "web",
    "http_exchanges",
    Column("step", "bigint", "Its place among the scan's requests, from 1"),
    Column("url", "string", "What was asked for"),
    Column("main_page", "boolean", "Whether this is the reply that the labels describe"),
    Column("address", "string", "Of the server"),
    Column("requested_at", "timestamp", "Domains that lead to one place share requests, so it may be before the scan"),
    Column("status", "bigint", "Null without a reply: see `error`"),
    Column("content_type", "string", "The header of that name"),
    Column("server", "string", "The header of that name"),
    Column("redirect_to", "string", "The Location header"),
    Column("headers", "json", "All headers, as a list of name and value"),
    Column("body_bytes", "bigint", "After decompression"),
    Column("truncated", "boolean", "Whether the body hit the size or time cap"),
    Column("seconds", "double", "How long it took"),
    *_TLS,
    Column("error", "string", "What went wrong"),
)
def _http_exchanges(domain: str, web: WebFacts) -> Iterator[Row]:
    """One row per request for a page or a robots.txt."""
    final = web.final
    for step, each in enumerate(public_web(web).exchanges, 1):
        request = step, each.url, each is final, each.address, datetime.fromtimestamp(each.at, UTC)
        headers = (
            *(each.header(n) or None for n in ("content-type", "server", "location")),
            fitted(each.headers, "json"),
        )
        body = each.size, each.truncated, each.seconds
        yield *request, each.status, *headers, *body, *_tls(each.tls), each.error or None


@_table(
    "web",
    "web_routes",
    Column("start_url", "string", "The domain or www, over HTTP or HTTPS"),
    Column("last_url", "string", "Where it led"),
    Column("redirects", "bigint", "How many there were"),
    Column("outcome", "string", "reply, or why there was none, such as no_reply, robots_denied or deferred"),
    Column("main_page", "boolean", "Whether this is the route that the labels describe"),
)
def _web_routes(domain: str, web: WebFacts) -> Iterator[Row]:
    """One row for each of the URLs that a scan starts from."""
    for place, route in enumerate(web.routes):
        yield route.urls[0], route.urls[-1], len(route.urls) - 1, route.end, place == web.main


@_table("web", "certificates", *_CERTIFICATE)
def _web_certificates(domain: str, web: WebFacts) -> Iterator[Row]:
    """One row per certificate that a web scan met, those of redirect targets too."""
    return _certificates(exchange.tls for exchange in public_web(web).exchanges)


@_table(
    "content",
    "assets",
    Column("url", "string", "As the page names it"),
    Column("outcome", "string", "reply, or why there was none"),
    Column("status", "bigint", "Null without a reply"),
    Column("sha256", "string", "Of the body"),
    Column("favicon", "boolean", "Whether the page names it as its icon"),
)
def _assets(domain: str, content: ContentFacts) -> Iterator[Row]:
    """One row per image, style sheet or script of a stored page."""
    return ((each.url, each.end, each.status, each.sha256 or None, each.icon) for each in content.assets)


@_table(
    "render",
    "renderings",
    Column("url", "string", "Of the main page, as the web scan fetched it"),
    Column("outcome", "string", "rendered, or why the page was stopped: timeout, memory or crashed"),
    Column("final_url", "string", "Of the page that the browser showed in the end"),
    Column("frames", "bigint", "How many were read"),
    Column("unfetched", "bigint", "The scripts, frames and data that the browser had to do without"),
    Column("image_hash", "string", "The screenshot's perceptual hash, in hexadecimal. Null if it is blank"),
)
def _renderings(domain: str, render: RenderFacts) -> Iterator[Row]:
    """One row per main page that was opened in the browser."""
    for page in public_render(render).pages:
        yield page.url, page.end, page.final_url or None, len(page.frames), len(page.unfetched), page.image_hash or None
