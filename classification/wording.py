"""Labels as people read them, in a terminal or on a page."""

from collections.abc import Mapping
from typing import Any

_HEADINGS = {"dns": "DNS", "mail": "Mail", "web": "Web", "tls": "TLS", "content": "Content", "abuse": "Abuse"}
_HEADINGS |= {"hosting": "Hosting", "ipv6": "IPv6", "rpki": "Routing", "standards": "Standards"}
_FIRST = ["status", "type", "flagged", "ready", "title", "final_url", "software", "software_version", "server"]
_FIRST += ["server_version", "score", "band"]


def label_text(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list | tuple):
        texts = list(map(label_text, value))
        are_sentences = all(text.endswith(".") and " " in text for text in texts)
        return (" " if are_sentences else "; ").join(texts)
    if isinstance(value, dict):
        return "; ".join(f"{key} {label_text(each)}" for key, each in value.items())
    return str(value)


def _with_versions(name: str, labels: Mapping[str, Any]) -> Any:
    """Gives a label's value. In a list of products, each has its version beside it."""
    versions = labels.get(f"{name}_version")
    if not isinstance(versions, dict):
        return labels[name]
    return [f"{product} {versions.get(product, '')}".strip() for product in labels[name]]


def _worth_reading(name: str, labels: Mapping[str, Any]) -> bool:
    """Is the label shown to people? Hashes are not, nor the score of a signal that found nothing."""
    if name.endswith(("fingerprint", "favicon")) or labels[name] in ([], ()) or isinstance(labels[name], dict):
        return False
    return not name.endswith("_score") or bool(labels.get(name.removesuffix("_score") + "_reasons"))


def _place(name: str) -> tuple[int, str]:
    subject = name.partition(".")[2]
    return _FIRST.index(subject) if subject in _FIRST else len(_FIRST), name


def group_labels(labels: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Groups labels by heading, each group with its status first."""
    groups: dict[str, dict[str, Any]] = {heading: {} for heading in _HEADINGS.values()}
    for name in sorted(labels, key=_place):
        if _worth_reading(name, labels):
            prefix = name.partition(".")[0]
            groups.setdefault(_HEADINGS.get(prefix, prefix.capitalize()), {})[name] = _with_versions(name, labels)
    return {heading: group for heading, group in groups.items() if group}
