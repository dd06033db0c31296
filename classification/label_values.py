"""The values of a label as people write them, and as they are stored."""

import json
import re
from collections import Counter
from contextlib import suppress
from typing import Any

from django.db.models.fields.json import KeyTransform

from classification.models import Profile
from classification.registry import label_specs
from classification.wording import label_text
from scans.limits import cutoffs

_SAMPLED = 50_000  # profiles
_OFFERED = 500  # values
_WORDS: dict[str, Any] = {"yes": True, "true": True, "no": False, "false": False, "no record": "absent"}


def readings(text: str) -> list[Any]:
    """Lists the stored values that typed text may mean, such as True for "yes" and "self_signed" for "Self signed"."""
    lower = text.lower()
    found: list[Any] = list(dict.fromkeys([text, lower, lower.replace(" ", "_"), text.upper()]))
    if lower in _WORDS:
        found.append(_WORDS[lower])
    with suppress(ValueError):  # "4.96" may be a version's text or a number, and "AS64496" is a number
        number = json.loads(lower.removeprefix("as"), parse_constant=str)
        if type(number) in (int, float) and abs(number) < 2**53:
            found.append(number)
    return found


def in_words(value: Any) -> str:
    """Words a stored value in a way that `readings` understands."""
    text = label_text(value)
    return text.replace("_", " ") if re.fullmatch(r"[a-z_]+", text) else text


def values_in_use(name: str) -> list[str]:
    """Lists a label's values in words. In a large zone they are those of the domains that were added last."""
    latest = Profile.objects.filter(oldest_at__gte=cutoffs()["web"]).order_by("-pk")
    values = latest.annotate(value=KeyTransform(name, "labels")).values_list("value", flat=True)[:_SAMPLED]
    if label_specs()[name].many:
        counts = Counter(each for value in values for each in value or ())
    else:
        counts = Counter(in_words(value) for value in values if value is not None)
    return sorted((word for word, _ in counts.most_common(_OFFERED)), key=str.casefold)


def as_in_use(name: str, text: str) -> str:
    """Spells typed text like the value in use that it matches, if only case and punctuation differ."""
    for value in values_in_use(name):
        if _folded(value) == _folded(text):
            return value
    return text


def _folded(text: str) -> str:
    return re.sub(r"[\s_'-]", "", text.casefold())
