"""Judges a domain's profile by a campaign's conditions.

Each answer is True (it holds), False (a scan has shown that it no longer does) or None (we could not tell).
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

from abuse.campaigns.selection import Selection
from classification import profiles, versions
from classification.label_values import readings
from classification.outdated import SERVICES, scan_type_by_classifier
from classification.profiles import Current
from classification.registry import finding_kinds, finding_owners
from classification.versions import VersionRange

Answer = bool | None

# With these values, the scan did not get to see what is there.
_UNSEEN = {
    "dns.status": ("unreachable", "nxdomain"),
    "mail.status": ("unreachable", "refused"),
    "web.status": ("unreachable", "error", "forbidden", "no_address", "blocked", "robots_denied", "deferred"),
    "content.type": ("error", "challenge"),
}


def _any(answers: Iterable[Answer]) -> Answer:
    given = set(answers)
    if True in given:
        return True
    return None if None in given else False


def _all(answers: Iterable[Answer]) -> Answer:
    given = set(answers)
    if False in given:
        return False
    return None if None in given else True


def _is_unseen(current: Current, label: str) -> bool:
    return current.labels.get(label) in _UNSEEN.get(label, ())


def _saw_everything(current: Current, classifier: str) -> bool:
    """Did the service answer in full, so that what the classifier did not find is not there?"""
    kind = scan_type_by_classifier()[classifier]
    if _is_unseen(current, "dns.status") or (kind in SERVICES and _is_unseen(current, SERVICES[kind].label)):
        return False
    if kind != "web":
        return True
    is_cut_short = any(finding.code == "web.truncated" for finding in current.findings)
    is_stand_in = current.labels.get("content.type") == "placeholder" or _is_unseen(current, "content.type")
    return not is_cut_short and not is_stand_in


class Conditions:
    def __init__(self, selection: Selection) -> None:
        self.match_any = selection.match_any
        self.findings = selection.findings
        self.ranges = [versions.parse(text) for text in selection.ranges]
        self.labels: dict[str, list[Any]] = defaultdict(list)
        for name, _, value in (each.partition(":") for each in selection.labels):
            self.labels[name] += readings(value)
        self.owners = {name: owner.classifier for name, owner in profiles.label_owners().items()}
        self.finding_owners = finding_owners()
        self.finding_titles = {code: kind.title for code, kind in finding_kinds().items()}
        self.product_labels = versions.product_labels()

    def hold(self, current: Current | None, found_under: Collection[str]) -> Answer:
        """Judges a profile. `found_under` names the labels that had the campaign's products at its start."""
        if not (self.labels or self.findings or self.ranges):
            return True
        if not current or current.unconfirmed:
            return None
        known = current.sources.results.keys() - profiles.outdated(current)
        answers = [self._label(current, known, name) for name in self.labels]
        answers += [self._finding(current, known, code) for code in self.findings]
        for wanted in self.ranges:
            labels = {*wanted.found(current.labels), *set(wanted.labels).intersection(found_under)}
            answers.append(_any(self._version(current, known, wanted, label) for label in labels))
        return _any(answers) if self.match_any else _all(answers)

    def _without_value(self, current: Current, label: str) -> Answer:
        """Judges a label that no longer has the value. A version, or a server's name, may only have been hidden."""
        is_version = label.removesuffix(versions.SUFFIX) in self.product_labels and label not in self.product_labels
        is_from_banner = label in self.product_labels and not label.startswith("content.")
        if is_version or is_from_banner or not _saw_everything(current, self.owners[label]):
            return None
        return False

    def _label(self, current: Current, known: set[str], name: str) -> Answer:
        if self.owners.get(name) not in known:
            return None
        value = current.labels.get(name)
        if any(each in self.labels[name] for each in (value if isinstance(value, list) else [value])):
            return True
        if value is None or isinstance(value, list):
            return self._without_value(current, name)
        return None if _is_unseen(current, name) or _is_unseen(current, "dns.status") else False

    def _finding(self, current: Current, known: set[str], code: str) -> Answer:
        if any(each.code == code and each.classifier in known for each in current.findings):
            return True
        owners = self.finding_owners.get(code, set()) & current.sources.results.keys()
        if not owners or not owners <= known or _is_unseen(current, "dns.status"):
            return None
        found_nothing_to_judge = owners & current.sources.notes.keys()
        return False if all(_saw_everything(current, owner) for owner in found_nothing_to_judge) else None

    def _version(self, current: Current, known: set[str], wanted: VersionRange, label: str) -> Answer:
        if self.owners[label] not in known:
            return None
        products = versions.versions_of(label, current.labels)
        if wanted.product in products:
            return wanted.holds(products[wanted.product])
        if products and not _saw_everything(current, self.owners[label]):
            return None  # an error page may come from a proxy, or load a library of its own
        return False if products else self._without_value(current, label)

    def found_under(self, current: Current | None) -> set[str]:
        return {label for wanted in self.ranges for label in wanted.found(current.labels)} if current else set()

    def describe(self, current: Current | None) -> str:
        """Names the versions and findings that a domain is in the campaign for."""
        if not current:
            return ""
        parts = [
            f"{wanted.product} {version}"
            for wanted in self.ranges
            for version in wanted.found(current.labels).values()
            if wanted.holds(version)
        ]
        parts += [self.finding_titles.get(each.code, "") for each in current.findings if each.code in self.findings]
        return ", ".join(dict.fromkeys(parts))

    def classifiers(self, found_under: Collection[str]) -> set[str]:
        """Names the classifiers that the answer rests on."""
        of_labels = {self.owners[name] for name in (*self.labels, *found_under) if name in self.owners}
        return of_labels.union(*(self.finding_owners.get(code, ()) for code in self.findings))
