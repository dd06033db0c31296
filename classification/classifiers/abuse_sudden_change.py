from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from classification.classifiers.abuse_footprint import Footprint, earlier_servers
from classification.classifiers.content_identity import Fingerprint
from classification.classifiers.content_language import Language
from classification.classifiers.content_type import ContentType
from classification.inputs import Previous, Subject
from classification.pages.fingerprint import similarity
from classification.results import CouldNotTell, label
from classification.signals import AbusePolicy, Clue, Scored, abuse_signal

# A change counts this long, so that one seen by a `dns` scan adds up with one seen by the next weekly `web` scan.
REMEMBERED = timedelta(days=14)
# A move with a new design (0.72) stays under the default threshold; a new site in another language passes it.
_WEIGHTS = {"ns": 0.25, "web": 0.2, "mx": 0.15, "page": 0.45, "language": 0.65}
_SERVERS = {"ns": "name servers", "web": "web server's networks", "mx": "mail servers"}


@dataclass(frozen=True)
class SuddenChange(Scored):
    fired: bool | None = label("abuse.sudden_change", "Sudden change")
    score: float | None = label("abuse.sudden_change_score", "Sudden change score", facet=False)
    reasons: Sequence[str] | None = label("abuse.sudden_change_reasons", "Sudden change reasons", facet=False)
    # For each thing that changed: the day, and a sentence.
    recent: Mapping[str, list[str]] | None = label("abuse.recent_changes", "Changes of the last two weeks", facet=False)


def _only_renamed(old: list[str], new: list[str]) -> bool:
    """Installing or removing AS data renames every network, and moves none."""
    old_by_as, new_by_as = (any(name.startswith("AS") for name in names) for names in (old, new))
    return old_by_as != new_by_as and any("/" in name for name in (*old, *new))


def _server_changes(previous: Previous, footprint: Footprint) -> Iterator[tuple[str, str]]:
    for part, title in _SERVERS.items():
        old, new = earlier_servers(previous).get(part), (footprint.servers or {}).get(part)
        if old and new and set(old).isdisjoint(new) and not _only_renamed(old, new):
            yield part, f"the {title} changed from {', '.join(old[:3])} to {', '.join(new[:3])}"


def _page_changes(previous: Previous, fingerprint: str | None, language: str | None) -> Iterator[tuple[str, str]]:
    old, old_language = previous.labels.get("content.fingerprint"), previous.labels.get("content.language")
    if old and fingerprint and (alike := similarity(old, fingerprint)) < 0.3:
        yield "page", f"the main page was replaced by one that is {alike:.0%} like it"
        if old_language and language and old_language != language:
            yield "language", f"its language changed from {old_language} to {language}"


@abuse_signal("sudden_change", version=1, threshold=0.8, origin_clue=Clue(-1, "An existing site changed abruptly."))
def classify(
    subject: Subject,
    previous: Previous,
    footprint: Footprint | None,
    kind: ContentType | None,
    fingerprint: Fingerprint | None,
    language: Language | None,
    policy: AbusePolicy,
) -> SuddenChange:
    """Have the servers or the content changed abruptly, as after a hijack or a break-in?

    Changes of the last two weeks add up: name, mail and web servers, a wholly different main page, and that page
    in another language. A change of host, a new design, or a parked name that gets its site stays under the default
    threshold.
    """
    if footprint is None and fingerprint is None:
        raise CouldNotTell("neither the servers nor the page were seen")
    changes = dict(_server_changes(previous, footprint)) if footprint else {}
    if fingerprint and kind and kind.type == previous.labels.get("content.type") == "content":
        changes.update(_page_changes(previous, fingerprint.fingerprint, language.language if language else None))
    today = subject.scanned_at.date()
    remembered = previous.labels.get("abuse.recent_changes", {})
    recent = {part: seen for part, seen in remembered.items() if str(today - REMEMBERED) < seen[0] <= str(today)}
    recent |= {part: [str(today), what] for part, what in changes.items()}
    clues = [Clue(_WEIGHTS[part], f"On {day} {what}.") for part, (day, what) in recent.items()]
    return replace(SuddenChange.weigh(clues, policy.threshold("sudden_change")), recent=recent or None)
