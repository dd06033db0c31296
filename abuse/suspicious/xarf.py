"""Reads what an XARF report is about. Its other URLs, such as the imitated site's, are bystanders."""

import re
from typing import Any

from abuse.suspicious.indicators import Entry

_FIELD = re.compile(r"^([A-Za-z-]+):[ \t]*(.*)", re.M)
_NEVER_FETCHED = re.compile(r"cs[ae]m|child", re.I)


def is_xarf(item: dict[str, Any]) -> bool:
    return "xarf_version" in item or ("ReporterInfo" in item and "Report" in item)


def _text(item: Any, *keys: str) -> str:
    values = (item.get(key) for key in keys) if isinstance(item, dict) else ()
    return next((value for value in values if value and isinstance(value, str)), "")


def _entry(subject: str, threat: str, reporter: str, brand: str) -> Entry:
    note = ", ".join(filter(None, [reporter and f"XARF from {reporter}", brand and f"target {brand}"]))
    if _NEVER_FETCHED.match(threat):
        return Entry(subject, left_out="it is reported as child abuse material, which must not be fetched or stored")
    return Entry(subject, note, threat=threat)


def read_xarf(item: dict[str, Any]) -> Entry:
    """Reads versions 1 to 4. Real reports often break the schema, so only the fields that we use have to be right."""
    if "xarf_version" in item:
        subject = _text(item, "url", "infringing_url", "c2_server", "domain", "source_identifier")
        detail = _text(item, "fraud_type", "infringement_type", "compromise_type")
        threat = _text(item, "type") + (f" ({detail})" if detail else "")
        return _entry(subject, threat, _text(item.get("reporter"), "org"), _text(item, "target_brand"))
    report = item["Report"] if isinstance(item["Report"], dict) else {}
    source = report.get("Source")
    subject = _text(report, "SourceUrl", "Url", "URL") or _text(source, "URL", "Url", "Domain", "IP")
    return _entry(
        subject or _text(report, "SourceIp"),
        _text(report, "ReportType"),
        _text(item["ReporterInfo"], "ReporterOrg"),
        _text(report.get("AdditionalInfo"), "TargetBrand"),
    )


def read_old_xarf(text: str) -> Entry | None:
    """Reads the `report.txt` of versions 0.1 and 0.2. Returns None for any other text."""
    fields = {name.lower(): value.strip().strip("'\"") for name, value in _FIELD.findall(text[:10_000])}
    if not {"source", "source-type", "report-type"} <= fields.keys():
        return None
    return _entry(fields["source"], fields["report-type"], "", "")
