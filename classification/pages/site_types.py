"""Tells what kind of site a page belongs to, by a learned model and cue words in many languages."""

import math
from dataclasses import dataclass

from classification.pages.model import Bags, Model
from classification.pages.outline import Outline
from classification.pages.words import Words, phrases

# The model has seen large sites only, and no personal ones. A small site's few words must not decide by chance.
_CUE_WEIGHT = 0.2
_UNLEARNED = -0.7  # the score of a kind that the model does not know
_KINDS = ("business", "ecommerce", "news", "blog", "forum", "government", "education", "personal")


@dataclass(frozen=True)
class SiteFeatures:
    bags: Bags
    cues: dict[str, float]  # by kind
    is_large: bool


def site_features(outline: Outline, *, shop: bool, forum: bool) -> SiteFeatures:
    about = Words(f"{outline.title} {outline.meta.get('description', '')}")
    cues = dict.fromkeys(_KINDS, 0.0) | {"ecommerce": 2.0 * shop, "forum": 5.0 * forum}
    for table, words, weight in (("text", outline.words, 1), ("text", about, 2), ("markup", outline.markup_words, 1)):
        for kind, found in phrases("site_types", table).find(words).items():
            cues[kind] += weight * len(found)
    bags = {
        "text": outline.words,
        "title": about,
        "markup": outline.markup_words,
        "links": outline.link_words,
    }
    return SiteFeatures(bags, cues, len(outline.links) >= 30 and len(outline.words.terms) >= 150)


def site_type(features: SiteFeatures, model: Model) -> str:
    learned, cues = model.scores(features.bags, {}), features.cues
    scores = {kind: learned.get(kind, _UNLEARNED) + _CUE_WEIGHT * math.log1p(cues[kind]) ** 1.5 for kind in _KINDS}
    best = max(scores, key=scores.__getitem__)
    if features.is_large or best == "business":
        return best
    # Of a small page, the model only ranks the kinds that its words suggest.
    supported = [kind for kind in _KINDS if cues[kind] >= (1 if kind in ("business", "personal", "ecommerce") else 2)]
    return max(supported, key=lambda kind: scores[kind] + _CUE_WEIGHT * cues[kind], default="other")
