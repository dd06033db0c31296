"""Which results a registrar is shown. Labels are allowed by subject, so a new one stays hidden until it is named."""

from typing import Any

from classification import profiles
from classification.profiles import Current, KeptFinding
from classification.registry import classifiers, finding_kinds
from classification.results import SEVERITIES, FindingKind, Severity

_SUBJECTS = ("content", "dns", "hosting", "ipv6", "mail", "rpki", "standards", "tls", "web")
# Labels that are not facets may hold a URL, a page's words or another domain's name. These hold none.
_PLAIN = {"standards.failed", "tls.expires", "mail.software_version", "web.server_version"}
_PLAIN |= {"content.plugins_version", "content.themes_version", "content.libraries_version"}
# These are about our own work, and a page is also rendered because somebody reported it.
_HIDDEN = {"content.needs_browser", "content.read_from", "web.sampled"}


def fault_kinds() -> dict[Severity, list[FindingKind]]:
    """Lists the kinds of finding that are faults in configuration, the most severe first."""
    kinds = [kind for kind in finding_kinds().values() if not kind.code.startswith("abuse.")]
    return {severity: [kind for kind in kinds if kind.severity == severity] for severity in SEVERITIES}


class Results:
    """Picks what is shown from profiles. It leaves out what was found before a service stopped answering."""

    def __init__(self) -> None:
        self.kinds = {kind.code: kind for kinds in fault_kinds().values() for kind in kinds}
        self.owners = {
            spec.name: name
            for name, classifier in classifiers().items()
            for spec in classifier.labels.values()
            if spec.name.partition(".")[0] in _SUBJECTS and (spec.facet or spec.name in _PLAIN)
            if spec.name not in _HIDDEN
        }

    def labels(self, current: Current) -> dict[str, Any]:
        outdated = profiles.outdated(current)
        shown = (name for name in current.labels if name in self.owners and self.owners[name] not in outdated)
        return {name: current.labels[name] for name in sorted(shown)}

    def findings(self, current: Current) -> list[KeptFinding]:
        outdated = profiles.outdated(current)
        return [each for each in current.findings if each.code in self.kinds and each.classifier not in outdated]
