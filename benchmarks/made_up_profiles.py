"""Makes up profiles that are as long and as varied as a real zone's. No two are the same."""

import random
from collections.abc import Callable, Collection
from datetime import datetime, timedelta
from functools import partial
from typing import Any, get_type_hints

from classification.outdated import SERVICES, scan_type_by_classifier
from classification.profiles import Current, KeptFinding, RunNote, Sources, Stamp
from classification.registry import classifiers
from reports.counts.vocabulary import known_values

_DAYS_BETWEEN_SCANS = {"": 7, "dns": 7, "smtp": 7, "web": 7, "content": 30, "standards": 30}
_SHARE_DOWN = {"dns": 0.08, "smtp": 0.35, "web": 0.15}
_SHARE_JUST_DOWN = 0.03  # of sites, whose profiles still hold outdated results
_SHARE_WITHOUT_STANDARDS = 0.25
_SHARE_FAILED = 0.01  # of a classifier's runs
# Labels that only some live domains have. Nearly all have the others.
_SHARES = {"content.cms": 0.45, "content.shop": 0.06, "content.forum": 0.01, "content.plugins": 0.35}
_SHARES |= {"content.themes": 0.35, "content.libraries": 0.6, "abuse.origin": 0.002, "dns.software": 0.4}
_SHARES |= {"abuse.rule_labels": 0.01, "abuse.recent_changes": 0.05, "mail.mta_sts_mode": 0.02, "dns.denial": 0.5}
_SHARES |= {f"abuse.registration_risk{end}": 0.1 for end in ("", "_score", "_reasons")}
# Labels whose values are a long tail of other people's words.
_OPEN_ENDED = ("provider", "server", "issuer", "plugins", "themes")
_UNIQUE = ("fingerprint", "favicon", "final_url", "title", "spf", "expires")


class ProfileMaker:
    def __init__(self, names: Collection[str], now: datetime) -> None:
        """`names` are the classifiers to give results for."""
        self.now = now
        self.random = random.Random(1)
        self.classifiers = [each for name, each in classifiers().items() if name in names]
        self.rests_on = scan_type_by_classifier()
        self.makers = {
            spec.name: self._maker(spec.name, str(get_type_hints(classifier.result_type)[field]))
            for classifier in self.classifiers
            for field, spec in classifier.labels.items()
        }

    def rank(self, limit: int) -> int:
        """Draws a number below `limit`, by Zipf's law."""
        return int((limit + 1) ** self.random.random()) - 1

    def _one_of(self, words: list[str], tail: int) -> str:
        rank = self.rank(len(words) + tail)
        return words[rank] if rank < len(words) else f"name{rank}.example"

    def _version(self) -> str:
        return f"{self.rank(8) + 1}.{self.rank(20)}.{self.rank(30)}"

    def _maker(self, label: str, hint: str) -> Callable[[], Any]:
        draw = self.random.random
        word = partial(self._one_of, sorted(known_values(label)), 30_000 * label.endswith(_OPEN_ENDED))
        if "bool" in hint:
            share = 0.002 if label.startswith("abuse.") else draw()
            return lambda: draw() < share
        if "float" in hint:
            return lambda: round(draw() ** 8, 2)
        if label == "hosting.asn":
            return lambda: 1000 + self.rank(5000)
        if "int" in hint:
            return lambda: self.rank(5) if label == "web.redirects" else int(101 * draw())
        if label.endswith(_UNIQUE):
            return lambda: f"{self.random.getrandbits(96):x}"
        if label.endswith("_reasons"):
            return lambda: [f"sign {self.rank(1000)} of something"] if draw() < 0.1 else []
        if "Mapping" in hint:
            return lambda: {kind: [f"host{self.rank(50_000)}.example"] for kind in ("ns", "mx", "web")}
        if not known_values(label):
            word = partial(self._one_of, [a + b for a in "abcdef" for b in "ghijklmnop"], 0)
        if "Sequence" in hint:
            return lambda: sorted({word() for _ in range(1 + self.rank(1 if label.endswith("themes") else 12))})
        return word

    def _labels(self, names: list[str]) -> dict[str, Any]:
        draw = self.random.random
        labels: dict[str, Any] = {}
        for name in names:
            product = name.removesuffix("_version")
            if product == name or product not in names:
                if draw() < _SHARES.get(name, 0.97):
                    labels[name] = self.makers[name]()
            elif isinstance(labels.get(product), list):
                labels[name] = {each: self._version() for each in labels[product] if draw() < 0.7}
            elif product in labels and draw() < 0.5:
                labels[name] = self._version()
        return labels

    def profile(self, domain: str) -> Current:
        draw = self.random.random
        observed = {kind: self.now - timedelta(days * draw()) for kind, days in _DAYS_BETWEEN_SCANS.items()}
        moments = {kind: int(at.timestamp()) for kind, at in observed.items()}
        down = {kind for kind, share in _SHARE_DOWN.items() if draw() < share}
        moments["smtp"] = moments["web"] = moments["dns"]
        if "dns" in down:
            down = set(observed)
            moments = dict.fromkeys(moments, moments["dns"])
        current = Current(max(observed.values()), sources=Sources(observed={k: v for k, v in observed.items() if k}))
        lacks_standards = draw() < _SHARE_WITHOUT_STANDARDS
        for classifier in self.classifiers:
            name = classifier.name
            kind = self.rests_on[name]
            if kind == "standards" and lacks_standards:
                current.sources.notes[name] = RunNote("skipped", "not scanned")
                continue
            if kind not in down and draw() < _SHARE_FAILED:
                current.sources.notes[name] = RunNote("skipped", f"the lookup of {domain} timed out")
                continue
            scan = "content" if name.startswith("content") and kind not in down else kind
            current.sources.results[name] = Stamp(classifier.version, moments[scan])
            if kind in down:
                current.sources.notes[name] = RunNote("absent", f"{domain} has no such server")
                continue
            current.labels |= self._labels([spec.name for spec in classifier.labels.values()])
            for finding in classifier.findings:
                if draw() < 0.02:
                    message = f"{finding.title} at {domain}, which its holder or its host should put right soon."
                    current.findings.append(KeptFinding(finding.code, "error", message, name))
        if "web_status" in current.sources.results and draw() < _SHARE_JUST_DOWN:
            down.add("web")
            current.sources.results["web_status"] = Stamp(1, int(self.now.timestamp()))
        for kind, service in SERVICES.items():
            if service.classifier in current.sources.results:
                current.sources.notes.pop(service.classifier, None)
                current.labels[service.label] = self.random.choice(service.down) if kind in down else "ok"
        return current
