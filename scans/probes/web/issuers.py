"""Fetches the intermediate certificates that a server left out, as browsers do."""

import ssl
from contextlib import suppress
from dataclasses import replace

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7

from scans.probes.certificates import describe_certificate
from scans.probes.tls import TlsSession, Trust
from scans.probes.web.urls import BadUrl, normalise
from scans.probes.web.walk import Walk, Walker

_MAX_MISSING = 3
_MAX_REDIRECTS = 3
_MAX_FILE = 65536
# A browser would find no certificate there either.
_DEAD_ENDS = ("no_address", "forbidden", "bad_redirect", "redirect_loop", "not_http")


def _certificates_in(file: bytes) -> tuple[bytes, ...]:
    """Reads what authorities publish: PKCS #7, PEM or DER."""
    with suppress(ValueError, UnsupportedAlgorithm):
        return tuple(each.public_bytes(Encoding.DER) for each in pkcs7.load_der_pkcs7_certificates(file))
    with suppress(ValueError):
        return (ssl.PEM_cert_to_DER_cert(file.decode().strip()),)
    return (file,) if describe_certificate(file).info.not_after else ()


def _download(walker: Walker, url: str) -> Walk[tuple[bytes, ...] | None]:
    """Gives the certificates at a URL, or None if we could not tell what is there."""
    try:
        route = yield from walker.follow(normalise(url), _MAX_REDIRECTS)
    except BadUrl:
        return ()
    if route.end in _DEAD_ENDS:
        return ()
    file = walker.journal.document(route.urls[-1]) if route.end == "reply" else None
    if file and file.status in (404, 410):
        return ()
    if not file or file.status >= 300 or file.truncated:
        return None
    return _certificates_in(file.body[:_MAX_FILE])


def _urls_of_missing_issuers(chain: tuple[bytes, ...]) -> list[str]:
    certificates = [describe_certificate(der).info for der in chain]
    present = {each.subject for each in certificates}
    return [url for each in certificates if each.issuer not in present for url in each.issuer_urls]


def complete_chain(walker: Walker, trust: Trust, session: TlsSession, host: str) -> Walk[TlsSession]:
    """Judges an untrusted session again, with the issuers that its certificates point to."""
    chain = walker.journal.untrusted_chains[session.chain[0]]
    tried: set[str] = set()
    undecided = False
    for _ in range(_MAX_MISSING):
        urls = [url for url in _urls_of_missing_issuers(chain) if url not in tried]
        if not urls:
            break
        tried.add(urls[0])
        issuers = yield from _download(walker, urls[0])
        undecided |= issuers is None
        chain += issuers or ()
        if issuers and trust.verdict(chain, host).verdict == "valid":
            return replace(session, verdict="incomplete_chain", reason="the server omits an intermediate certificate")
    return replace(session, undecided=undecided)
