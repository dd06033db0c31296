"""Records as people read them in a terminal."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from textwrap import fill
from typing import Any

from classification.kept import KeptDates
from classification.records import Record
from classification.registry import finding_kinds, label_specs
from classification.wording import group_labels, label_text
from core.clock import is_ahead
from scans.probes.text import clean

_HEADLINES = {
    "dns.status": "DNS",
    "dns.dnssec": "DNSSEC",
    "mail.status": "Mail",
    "web.status": "Web",
    "tls.status": "TLS",
    "content.type": "Page",
}
_LISTED = 100  # a longer run gets its totals only
_EXAMPLES = 3


def table(rows: Sequence[Sequence[str]], indent: str = "") -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield indent + "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()


def _dated(text: str, date: str) -> str:
    return f"{text} ({date})" if date else text


class Summary:
    """Sums a run up for the terminal. It keeps counts, not records, so that it can follow a run of any size."""

    def __init__(self) -> None:
        self.count = 0
        self.rows: list[list[str]] = []
        self.values: dict[str, Counter[Any]] = defaultdict(Counter)
        self.notes: Counter[str] = Counter()
        self.examples: dict[str, list[str]] = defaultdict(list)
        self.only: Record | None = None

    def add(self, records: Iterable[Record]) -> None:
        for record in records:
            self.count += 1
            self.only = record if self.count == 1 else None
            labels = record["labels"]
            notes = list(dict.fromkeys(finding["code"] for finding in record["findings"]))
            if labels.get("abuse.flagged"):
                notes.append("abuse.flagged")
            notes += {f"scan.{scan['status']}" for scan in record["scans"].values()} & {"scan.failed", "scan.opted_out"}
            for name in _HEADLINES.keys() & labels.keys():
                self.values[name][labels[name]] += 1
            for note in notes:
                self.notes[note] += 1
                if len(self.examples[note]) < _EXAMPLES:
                    self.examples[note].append(record["domain"])
            if self.count <= _LISTED:
                flag = "FLAGGED" if labels.get("abuse.flagged") else ""
                found = str(len(record["findings"]) or "")
                kept = KeptDates(record)
                headlines = [_dated(labels.get(name, "-"), kept.of_label(name)) for name in _HEADLINES]
                self.rows.append([record["domain"], *headlines, found, flag])

    def no_mail_server_answered(self) -> bool:
        statuses = self.values["mail.status"]
        return statuses["unreachable"] >= 10 and not statuses["ok"] and not statuses["refused"]

    def lines(self, hint: bool = True) -> Iterator[str]:
        if self.only:
            yield from describe(self.only)
            return
        if 0 < self.count <= _LISTED:
            yield from table([["Domain", *_HEADLINES.values(), "Findings", ""], *sorted(self.rows)])
            yield ""
        counts = {title: self.values[name].most_common() for name, title in _HEADLINES.items() if self.values[name]}
        yield from table([[title, ", ".join(f"{n:,} {value}" for value, n in top)] for title, top in counts.items()])
        if self.notes:
            titles = {code: kind.title for code, kind in finding_kinds().items()}
            titles |= {"abuse.flagged": "Flagged as likely abuse", "scan.failed": "A probe failed"}
            titles |= {"scan.opted_out": "Opted out"}
            yield ""
            rows = []
            for code, count in self.notes.most_common():
                examples = ", ".join(self.examples[code]) + (", ..." if count > _EXAMPLES else "")
                rows.append([f"{count:>7,}", titles.get(code, code), examples])
            yield from table(rows)
        if hint:
            yield "\n`zonewatch show NAME` tells all about one domain."


def describe(record: Record) -> Iterator[str]:
    yield record["domain"] + (f" ({clean(record['unicode'])})" if record["unicode"] != record["domain"] else "")
    if record["scanned_at"]:
        yield f"Scanned {record['scanned_at']:%Y-%m-%d %H:%M} UTC"
        if is_ahead(record["scanned_at"]):
            yield "The clock was ahead during that scan. The next one replaces it."
    for kind, scan in record["scans"].items():
        if scan["status"] != "done":
            yield f"{kind}: {scan['status'].replace('_', ' ')}" + (f" ({scan['reason']})" if "reason" in scan else "")
    if record["unconfirmed"]:
        yield "A scan failed in a way that may be temporary, and will be tried again."
    kept = KeptDates(record)
    if record["findings"]:
        yield "\nFindings"
    for finding in record["findings"]:
        text = f"{finding['severity'].upper()} {finding['code']}: {clean(finding['message'])}"
        yield fill(
            _dated(text, kept.of_finding(finding["code"])),
            110,
            initial_indent="  ",
            subsequent_indent="    ",
            break_on_hyphens=False,
        )
    specs = label_specs()
    for heading, labels in group_labels(record["labels"]).items():
        yield f"\n{heading}"
        values = {name: _dated(clean(label_text(value)), kept.of_label(name)) for name, value in labels.items()}
        yield from table([[specs[name].title, value] for name, value in values.items()], "  ")
