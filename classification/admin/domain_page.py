"""What the page of one domain shows: its labels first, and under each heading the measurements behind them."""

from collections.abc import Callable
from typing import Any

import msgspec

from classification.admin.badges import HEADLINES, badge
from classification.admin.columns import state_badges
from classification.admin.detail_tables import DetailTable
from classification.admin.recent_scans import recent_scans
from classification.admin.standards_tables import HEADING, failed_tests, standards_tables
from classification.kept import KeptDates
from classification.records import records
from classification.registry import finding_kinds, label_specs
from classification.reported_urls import stored_content
from classification.wording import group_labels, label_text
from core.clock import is_ahead
from scans.limits import cutoffs
from scans.models import Domain
from scans.probes.dns.facts import Answer, DnsFacts
from scans.probes.render.facts import STOPPED, RenderFacts
from scans.probes.smtp.facts import Session, SmtpFacts
from scans.probes.tls import TlsSession
from scans.probes.web.facts import Route, WebFacts
from scans.scan_types import scan_types

_UNKNOWN = {"nodata": "none", "nxdomain": "no such name", "cname_loop": "CNAME loop"}


def context(domain: Domain, *, hide_reported: bool, with_restricted: bool = False) -> dict[str, Any]:
    (record,) = records([domain], hide_reported=hide_reported, with_restricted=with_restricted)
    specs = label_specs()
    limits = cutoffs()
    titles = {code: kind.title for code, kind in finding_kinds().items()}
    labels = record["labels"]
    kept = KeptDates(record)
    opted_out = [kind for kind, scan in record["scans"].items() if scan["status"] == "opted_out"]
    stored = [kind for kind, scan in record["scans"].items() if scan["status"] in ("done", "opted_out")]
    measured = {kind: data for kind in stored if (data := bytes(record[kind] or b"null")) != b"null"}
    tables: dict[str, list[DetailTable]] = {}
    for kind, data in measured.items():
        for heading, found in _tables_of(kind, data).items():
            dated = [table._replace(date=kept.of_scan_type(kind)) for table in found]
            tables.setdefault(heading, []).extend(dated)
    groups = group_labels(labels)
    if groups.get(HEADING, {}).pop("standards.failed", None):
        tables[HEADING] = [failed_tests(labels), *tables.get(HEADING, [])]
    return {
        "domain": domain,
        "record": record,
        "states": [each.html() for each in state_badges(domain, opted_out)],
        "misdated": bool(record["scanned_at"]) and is_ahead(record["scanned_at"]),
        "headlines": [
            (headline.title, _headline_badge(name, labels, kept), kept.of_label(name))
            for name, headline in HEADLINES.items()
        ],
        "findings": [
            (finding, titles.get(finding["code"]), kept.of_finding(finding["code"])) for finding in record["findings"]
        ],
        "sections": [
            {
                "heading": heading,
                "labels": [
                    (specs[name].title, label_text(value), kept.of_label(name))
                    for name, value in groups.get(heading, {}).items()
                ],
                "tables": [table for table in tables.get(heading, []) if table.rows],
            }
            for heading in dict.fromkeys([*groups, *tables])
        ],
        "undecided": {
            name: note for name, note in record["classifiers"].items() if note["status"] in ("skipped", "failed")
        },
        "fetches": stored_content(domain.pk, hide_reported=hide_reported, latest=60),
        "recent_scans": recent_scans(domain, limits["web"]),
    }


def _headline_badge(name: str, labels: dict[str, Any], kept: KeptDates) -> str:
    return badge(name, labels[name], kept.is_past(name)) if name in labels else ""


def _tables_of(kind: str, data: bytes) -> dict[str, list[DetailTable]]:
    """Makes the tables of one scan type's measurements, by heading."""
    if kind in _TABLES:
        return _TABLES[kind](scan_types()[kind].decode(data))
    if kind == "content":
        return {}
    fields = [(key, label_text(value)) for key, value in msgspec.json.decode(data).items()]
    return {kind.capitalize(): [DetailTable("Measured", ["Field", "Value"], fields, open=True)]}


def _answer(answer: Answer) -> str:
    return "\n".join(answer.values) or _UNKNOWN.get(answer.status, f"could not tell ({answer.status})")


def _dns(dns: DnsFacts) -> dict[str, list[DetailTable]]:
    answers = dns.records | {"DMARC": dns.dmarc, "MTA-STS": dns.mta_sts} | {f"TLSA {k}": v for k, v in dns.tlsa.items()}

    def origin(address: str) -> str:
        known = dns.origins.get(address)
        parts = [f"AS{known.asn}" if known.asn else "", known.as_name, known.country] if known else []
        return f"{address} {' '.join(filter(None, parts))}".strip()

    servers = [
        [check.host, check.address, check.status.replace("_", " "), check.serial or "", check.software]
        for check in dns.servers
    ]
    delegation = [["DNSSEC", dns.dnssec.reason]] if dns.dnssec.reason else []
    if dns.delegation:
        delegation.append(["The parent lists", "\n".join(dns.delegation.servers) or dns.delegation.status])
    if "NS" in dns.records:
        delegation.append(["The zone lists", _answer(dns.records["NS"])])
    hosts = [[name, "\n".join(map(origin, host.addresses)) or _answer(host.a)] for name, host in dns.hosts.items()]
    records = [[kind, _answer(answer), answer.ttl or ""] for kind, answer in answers.items() if answer]
    return {
        "DNS": [
            DetailTable("Delegation", [], delegation),
            DetailTable("Name servers", ["Server", "Address", "Reply", "Serial", "Software"], servers),
            DetailTable("Addresses", ["Host", "Addresses"], hosts),
            DetailTable("Records", ["Type", "Value", "TTL"], records),
        ]
    }


def _encryption(session: Session) -> str:
    if not session.tls:
        return "none" if session.code else ""
    verdict = "certificate seen under another name" if session.for_other_host else session.tls.verdict.replace("_", " ")
    return f"{session.tls.version}, {verdict}"


def _smtp(smtp: SmtpFacts) -> dict[str, list[DetailTable]]:
    rows = []
    for server in smtp.servers:
        name = f"{server.preference} {server.host}"
        for each in server.sessions:
            greeting = f"{each.code} {' '.join(each.banner)}" if each.code else each.error
            rows.append([f"{name}\n{each.address}, port {each.port}", greeting, _encryption(each)])
        if not server.sessions:
            rows.append([name, "no address" if server.resolved == "no_address" else "not contacted", ""])
    extensions = {server.host: first.extensions for server in smtp.servers if (first := server.greeted(25))}
    return {
        "Mail": [
            DetailTable("Mail servers", ["Server", "Greeting", "TLS"], rows),
            DetailTable("Extensions", [], [[host, ", ".join(offered)] for host, offered in extensions.items()]),
        ]
    }


def _route(web: WebFacts, route: Route) -> list[str]:
    hops = [f"{url} {each.status}" if (each := web.exchange(url)) and each.status else url for url in route.urls]
    end = "" if route.end == "reply" else ": ".join(filter(None, [route.end.replace("_", " "), route.detail]))
    return ["\n→ ".join(hops), end]


def _certificate(host: str, tls: TlsSession) -> DetailTable:
    leaf = tls.leaf
    rows = [
        ["Verdict", ": ".join(filter(None, [tls.verdict.replace("_", " "), tls.reason]))],
        ["Names", ", ".join(leaf.names) + (", ..." if leaf.name_count > len(leaf.names) else "")],
        ["Issuer", ", ".join(filter(None, [leaf.issuer, leaf.issuer_organisation]))],
        ["Valid", f"{leaf.not_before:%Y-%m-%d} to {leaf.not_after:%Y-%m-%d}" if leaf.not_after else "malformed"],
        ["Key", leaf.key],
        ["Chain (SHA-256)", "\n".join(tls.chain)],
    ]
    return DetailTable(f"Certificate of {host}", [], rows)


def _web(web: WebFacts) -> dict[str, list[DetailTable]]:
    sessions = {each.url.split("/")[2]: each.tls for each in web.exchanges if each.tls}
    requests = [
        [each.url, each.address, each.status or each.error, "made for another domain" if each.shared else ""]
        for each in web.exchanges
    ]
    return {
        "Web": [
            DetailTable("Where it leads", [], [_route(web, route) for route in (*web.routes, *web.reported)]),
            DetailTable("Headers of the main page", [], web.final.headers if web.final else []),
            DetailTable("Requests", ["URL", "Address", "Reply", ""], requests),
        ],
        "TLS": [_certificate(host, tls) for host, tls in sessions.items()],
    }


def _render(render: RenderFacts) -> dict[str, list[DetailTable]]:
    pages = [["\n→ ".join(page.redirects or [page.url]), STOPPED.get(page.end, page.end)] for page in render.pages]
    unfetched = [[each.url, each.reason] for page in render.pages for each in page.unfetched]
    requests = [[each.url, each.address, each.status or each.error] for each in render.exchanges]
    return {
        "Web": [
            DetailTable("In the browser", [], pages),
            DetailTable("What the browser had to do without", [], unfetched),
            DetailTable("Requests for the browser", ["URL", "Address", "Reply"], requests),
        ]
    }


_TABLES: dict[str, Callable[[Any], dict[str, list[DetailTable]]]] = {
    "dns": _dns,
    "smtp": _smtp,
    "web": _web,
    "standards": standards_tables,
    "render": _render,
}
