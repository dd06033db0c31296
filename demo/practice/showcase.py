"""The demo's zone: some sixty made-up domains that are healthy, broken, idle or abusive. None makes a scan wait."""

import zlib
from dataclasses import replace
from typing import Any

from demo.practice import addresses
from demo.practice import showcase_pages as pages
from demo.practice.addresses import NAME_SERVERS, WEB_SERVERS
from demo.practice.domains import HOSTING, PracticeDomain, PracticeMail, Reply, html, redirect

_REGISTRARS = ("Alder Names", "Birch Hosting", "Cedar Domains", "Alder Names", "Birch Hosting")
_CARELESS_REGISTRAR = "Quickreg Bulk"

_CLOUD = {"a.cloud-dns.test": (NAME_SERVERS[2],), "b.cloud-dns.test": (NAME_SERVERS[3],)}
_PARKING = {"ns1.parking.test": (NAME_SERVERS[4],), "ns2.parking.test": (NAME_SERVERS[3],)}
_CHEAP = {"ns1.cheap-dns.test": (NAME_SERVERS[5],)}
_PARKING_SERVER, _SHOP_SERVER, _PHISHING_SERVER = WEB_SERVERS[5:]

_SOFTWARE = ("nginx/1.24.0", "Apache/2.4.58 (Debian)", "nginx/1.18.0", "LiteSpeed", "Microsoft-IIS/10.0")
_STRICT_HEADERS = (
    ("Strict-Transport-Security", "max-age=31536000"),
    ("Content-Security-Policy", "default-src 'self'"),
    ("X-Content-Type-Options", "nosniff"),
)
_SPF = '@ TXT "v=spf1 mx -all"'
_MAIL_HOSTS = (
    PracticeMail("mx.hosting.test", ports=(25, 465, 587)),
    PracticeMail("in.postbox.test", ports=(25, 587), banner=b"220 in.postbox.test ESMTP Exim 4.96\r\n"),
    PracticeMail("mx.cloud-office.test", banner=b"220 mx.cloud-office.test Microsoft ESMTP MAIL Service ready\r\n"),
)
_OLD_SENDMAIL = b"220 mail.oak-removals.test ESMTP Sendmail 8.14.4/8.14.4\r\n"

# Each is a small firm's domain, with its trade and the one thing that is wrong or unusual.
_FAULTS: dict[str, tuple[str, dict[str, Any]]] = {
    "gone-fishing": ("boat hire", {"delegation": "absent"}),
    "old-mill-pottery": ("pottery classes", {"delegation": "lame"}),
    "brook-dental": ("dental care", {"delegation": "half_lame"}),
    "moved-movers": ("storage", {"delegation": "mismatch"}),
    "roundabout-cabs": ("taxi rides", {"addresses": (), "records": ["www CNAME cdn", "cdn CNAME www"]}),
    "lapsed-ledgers": ("bookkeeping", {"dnssec": "expired"}),
    "eleventh-hour-print": ("printing", {"dnssec": "expiring"}),
    "rollover-tyres": ("tyre fitting", {"dnssec": "wrong_ds"}),
    "island-surveys": ("land surveys", {"dnssec": "no_ds"}),
    "heritage-locks": ("lock repairs", {"dnssec": "sha1"}),
    "lost-letters": ("sign writing", {"mail": (), "records": ["@ MX 10 retired"]}),
    "shut-shutters": ("blinds", {"mail": [PracticeMail(addresses=[addresses.CLOSED])]}),
    "gatehouse-legal": ("legal advice", {"mail": [PracticeMail(banner=b"554 5.3.2 No service here\r\n")]}),
    "oak-removals": ("removals", {"mail": [PracticeMail(banner=_OLD_SENDMAIL, starttls=False)]}),
    "home-brew-it": ("computer repairs", {"mail": [PracticeMail(cert="self_signed")], "cert": "self_signed"}),
    "twice-told-tours": ("guided tours", {"records": [_SPF, '@ TXT "v=spf1 a ~all"']}),
    "echo-events": ("event planning", {"records": ['@ TXT "v=spf1 include:echo-events.test -all"']}),
    "stale-bakes": ("catering", {"cert": "expired"}),
    "last-minute-flowers": ("wedding flowers", {"cert": "expiring"}),
    "early-bird-gym": ("fitness training", {"cert": "future"}),
    "mistaken-tailors": ("tailoring", {"cert": "wrong_name"}),
    "missing-link-fencing": ("fencing", {"cert": "no_chain"}),
    "plain-plumbing": ("plumbing", {"addresses": [addresses.HTTP_ONLY], "canonical": ""}),
    "dark-room-photo": ("photography", {"addresses": [addresses.CLOSED]}),
    "intranet-only": ("payroll", {"addresses": [addresses.FORBIDDEN]}),
    "carousel-toys": ("toy repairs", {"pages": {"/": redirect("/start"), "/start": redirect("/")}}),
    "broken-clocks": ("clock repairs", {"pages": {"/": Reply(html("500 Internal Server Error"), 500)}}),
    "private-tutors": ("tutoring", {"pages": {"/robots.txt": "User-agent: *\nDisallow: /\n"}}),
    "harbour-kitchens": ("kitchens", {"canonical": "https://harbour-joinery.test"}),
}
_PARKED = ("best-insurance", "cityhotels", "greenenergy", "quickloans")
_PLACEHOLDERS = {
    "new-venture": ("Coming soon", "This website is under construction. Please check back later."),
    "fresh-server": (
        "Welcome to nginx!",
        "The web server is installed and working. Further configuration is required.",
    ),
    "unpaid-bills": ("Account Suspended", "This account has been suspended. Contact your hosting provider."),
}
_FAKE_SHOPS = ("st-annes-choir", "dorpsfeest-veldermeer", "physio-lindenhof", "village-chess-club", "notaris-aan-zee")
_HACKED_PATH = "/wp-content/uploads/2024/secure/login.php"


def showcase() -> list[PracticeDomain]:
    """Makes the demo's domains, each with its registrar, age, contact and the URLs that the demo reports."""
    return [*_healthy(), *_faulty(), *_idle(), *_abusive()]


def suspicious_urls() -> list[str]:
    return [url for domain in showcase() for url in domain.reported_urls]


def _domain(label: str, **changes: Any) -> PracticeDomain:
    """Makes an ordinary customer of one of five hosts, picked by its name so that every demo is the same."""
    number = zlib.crc32(label.encode())
    host = number % len(_SOFTWARE)
    ordinary = PracticeDomain(
        f"{label}.test",
        addresses=[WEB_SERVERS[host], *([addresses.WEB_V6] if host == 0 else [])],
        name_servers=_CLOUD if host in (2, 4) else HOSTING,
        mail=[_MAIL_HOSTS[host % len(_MAIL_HOSTS)]],
        records=[_SPF],
        headers=[("Server", _SOFTWARE[host])],
        canonical=f"https://{label}.test",
        registrar=_REGISTRARS[host],
        contact=f"holder-{number % 9000 + 1000}@postbox.test",
        registered_days_ago=200 + number % 6000,
    )
    return replace(ordinary, **changes)


def _healthy() -> list[PracticeDomain]:
    domains = []
    for place, site in enumerate(pages.honest_sites()):
        domain = _domain(site.name, pages=pages.honest_pages(site), dnssec="unsigned" if place % 3 == 2 else "signed")
        if place % 2 == 0:
            records = [_SPF, '_dmarc TXT "v=DMARC1; p=reject"', '@ CAA 0 issue "practice-trust.test"']
            domain = replace(domain, records=records, headers=[*domain.headers, *_STRICT_HEADERS])
        domains.append(domain)
    return domains


def _faulty() -> list[PracticeDomain]:
    return [
        _domain(label, **{"pages": pages.small_firm(label, trade), **fault})
        for label, (trade, fault) in _FAULTS.items()
    ]


def _idle() -> list[PracticeDomain]:
    parking = {"addresses": [_PARKING_SERVER], "name_servers": _PARKING, "records": ["@ MX 0 .", '@ TXT "v=spf1 -all"']}
    idle = {"mail": (), "canonical": ""}
    return [
        *(_domain(label, pages=pages.parked(f"{label}.test"), **parking, **idle) for label in _PARKED),
        *(
            _domain(label, pages=pages.placeholder(*text), records=(), registered_days_ago=5 + 20 * place, **idle)
            for place, (label, text) in enumerate(_PLACEHOLDERS.items())
        ),
    ]


def _abusive() -> list[PracticeDomain]:
    throwaway = {"name_servers": _CHEAP, "mail": (), "records": (), "registrar": _CARELESS_REGISTRAR}
    lookalike = _domain(
        "paypal-account-verify",
        addresses=[_PHISHING_SERVER],
        pages={"/": pages.phishing("PayPal")},
        registered_days_ago=1,
        reported_urls=["https://paypal-account-verify.test/"],
        **throwaway,
    )
    hacked = _domain(
        "riverside-florist",
        pages={**pages.small_firm("riverside-florist", "bouquets"), _HACKED_PATH: pages.phishing("Microsoft")},
        reported_urls=[f"https://riverside-florist.test{_HACKED_PATH}"],
    )
    shops = [
        _domain(
            label,
            addresses=[_SHOP_SERVER],
            headers=[("Server", "Apache/2.2.15")],
            pages=pages.fake_shop(f"{label}.test"),
            contact="orders8841@freemail.test",
            registered_days_ago=3 + place,
            cancelled_days_ago=4 + place,
            **throwaway,
        )
        for place, label in enumerate(_FAKE_SHOPS)
    ]
    return [lookalike, hacked, *shops]
