from dataclasses import dataclass

from classification.classifiers.tls_status import site_session
from classification.registry import classifier
from classification.results import Finding, FindingKind, label
from scans.probes.web.facts import WebFacts

OUTDATED = FindingKind(
    "tls.outdated_version", "error", "TLS version is outdated", "Enable TLS 1.2 and 1.3: browsers accept nothing older."
)


@dataclass(frozen=True)
class TlsVersion:
    version: str | None = label("tls.version", "TLS version")
    cipher: str | None = label("tls.cipher", "TLS cipher")
    findings: tuple[Finding, ...] = ()


@classifier("tls_version", version=1, findings=[OUTDATED])
def classify(web: WebFacts) -> TlsVersion:
    """The version and cipher that the server chose when offered TLS 1.0 to 1.3. RFC 8996 retires 1.0 and 1.1."""
    session = site_session(web)
    number = session.version.removeprefix("TLSv")
    version = "1.0" if number == "1" else number
    findings = (OUTDATED(f"The best that the web server offers is TLS {version}."),) if version < "1.2" else ()
    return TlsVersion(version, session.cipher, findings)
