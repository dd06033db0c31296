"""Dates the values in a record that were kept from an earlier scan."""

from datetime import datetime

from classification.outdated import scan_type_by_classifier
from classification.profiles import label_owners
from classification.records import Record


class KeptDates:
    """Each method gives words such as "as of 2026-01-31 09:00", or nothing for what the latest scan found."""

    def __init__(self, record: Record) -> None:
        self._record = record
        results = record["classifiers"].values()
        self._labels = {name: result["at"] for result in results for name in result.get("kept_labels", ())}
        self._findings = {code: result["at"] for result in results for code in result.get("kept_findings", ())}

    def of_label(self, name: str) -> str:
        return as_of(self._labels.get(name))

    def is_past(self, label: str) -> bool:
        """Is the label of something that has since stopped answering, or has opted out?"""
        classifier = label_owners()[label].classifier
        scan = self._record["scans"].get(scan_type_by_classifier()[classifier], {})
        return scan.get("status") == "opted_out" or "outdated" in self._record["classifiers"].get(classifier, {})

    def of_finding(self, code: str) -> str:
        return as_of(self._findings.get(code))

    def of_scan_type(self, kind: str) -> str:
        at = self._record["scans"][kind].get("at")
        return as_of(at if at != self._record["scanned_at"] else None)


def as_of(moment: datetime | None) -> str:
    return f"as of {moment:%Y-%m-%d %H:%M}" if moment else ""
