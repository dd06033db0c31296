"""Scores one page as phishing, and says why."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

from classification.inputs import Page
from classification.lookalikes import BrandIndex
from classification.pages.excerpts import excerpt
from classification.pages.lures import Lures, lures_of
from classification.pages.model import Model
from classification.pages.outline import MAX_TEXT, Outline, host_of
from classification.pages.words import Words
from classification.signals import Clue, combine
from scans.probes.names import owner_of
from scans.probes.text import clean

# Added to the model's log-odds, so that the default threshold gives the cross-validated false-alarm rate in the manual.
SHIFT = 0.7
_KIT_FAILURE = re.compile(r"\b(?:copy|mkdir)\((?:\./)?[0-9a-f]{32}")
_DROP_BOXES = ("api.telegram.org/bot", "discord.com/api/webhooks", "discordapp.com/api/webhooks")
_USER_CONTENT = ("sites.", "docs.", "forms.", "script.", "drive.", "storage.")  # a brand's hosts that anyone can fill
_ASKS = {"card": "payment card details", "identity": "a PIN or identity details", "wallet": "a wallet's secret"}
_SAYS = {
    "pressure": "It presses the visitor",
    "document": "It promises a document",
    "wallet": "It speaks of a wallet's secret",
    "prize": "It promises a prize",
    "parcel": "It speaks of a parcel or a payment",
}


@dataclass(frozen=True)
class Judgement:
    score: float
    reasons: list[str]


def _quote(found: list[str]) -> str:
    return ", ".join(f'"{clean(each, 80)}"' for each in found[:5])


def _observations(lures: Lures) -> Iterator[str]:
    """What went into the model's score that an analyst can see on the page."""
    if lures.unmasked_password:
        yield "It asks for a password in a plain text field."
    elif lures.password_fields:
        yield "It asks for a password."
    yield from (
        f"It asks for {what}: {_quote(lures.asks[group])}." for group, what in _ASKS.items() if group in lures.asks
    )
    yield from (f"{what}: {_quote(lures.says[group])}." for group, what in _SAYS.items() if group in lures.says)
    if lures.titled_as:
        yield f"It goes by an often imitated name: {_quote(lures.titled_as)}."
    if len(lures.mail_providers) >= 3:
        yield f"It offers several mail providers: {_quote(lures.mail_providers)}."
    if lures.saved_from:
        yield f"It was saved from {_quote([lures.saved_from])}."
    if lures.dead_links >= 3:
        yield f"{lures.dead_links} of its links lead nowhere."


def _traces(lures: Lures) -> Iterator[Clue]:
    """What phishing leaves behind when the page itself is gone."""
    if len(lures.outline.text) < 2000:
        if "takedown" in lures.says:
            yield Clue(0.8, f"Its host shows a warning in its place: {_quote(lures.says['takedown'])}.")
        if _KIT_FAILURE.search(lures.outline.text):
            yield Clue(0.8, "A script failed while copying itself to a random folder, as phishing kits do.")


def _whereabouts(lures: Lures, host: str, brands: BrandIndex) -> Iterator[Clue]:
    """For a page that asks for a secret: whose it claims to be, and where the secret goes."""
    outline = lures.outline
    if any(box in text for text in (outline.code, *outline.actions) for box in _DROP_BOXES):
        yield Clue(0.7, "It sends to a chat bot or webhook.")
    if lures.titled_as and lures.password_fields and (script := lures.own_script):
        name = _quote(lures.titled_as[:1])
        yield Clue(0.65, f"It is titled {name}, but posts to a script beside it, {_quote([script])}, as kits do.")
    if not host:
        return
    for brand in brands.named_in(outline.title_words)[:1]:
        borrowed = sum(brands.owner(host_of(url)) is brand for url in outline.links[:100])
        if borrowed >= 5 and borrowed * 2 >= len(outline.links[:100]):
            yield Clue(0.8, f"It is titled as {brand.name} and most links lead there, but {host} is not that brand's.")
        else:
            weight = 0.55 if len(outline.text) < 1500 else 0.25
            yield Clue(weight, f"It is titled as {brand.name}, but {host} is not that brand's.")
    other = host_of(outline.actions[0]) if len(outline.actions) == 1 else ""
    if other and owner_of(other) != owner_of(host):
        yield Clue(0.2, f"Its form is sent to another site, {clean(other, 100)}.")


def _is_titled_as_itself(outline: Outline, host: str) -> bool:
    name = "".join(Words(owner_of(host).partition(".")[0]).sequence)
    return len(name) >= 4 and name in "".join(outline.title_words.sequence)


def _excuse(lures: Lures, host: str, reported: bool) -> str:
    """Why this looks like the site's own log-in page, if it does."""
    if lures.says.keys() & {"pressure", "document", "wallet"} or lures.asks.keys() & {"card", "wallet"}:
        return ""
    borrows = any(host_of(url) not in ("", host) for url in lures.outline.resources[:5] + lures.outline.actions[:3])
    if "stock_login" in lures.uses and not (lures.saved_from or "saved_copy" in lures.uses or borrows):
        return "It looks like the log-in page of common software, which lowers the score."
    if not host or reported:
        return ""
    # A zone has far more intranets and members' pages than phishing pages.
    if not lures.has_bait and not lures.names:
        return "It is a main page that names no brand and uses no bait, which lowers the score."
    if _is_titled_as_itself(lures.outline, host) and not lures.titled_as:
        return "Its title is the site's own name, which lowers the score."
    return ""


def judge(page: Page, is_content: bool, brands: BrandIndex, model: Model, reported: bool = False) -> Judgement:
    """Gives the worst score of the whole page, the page without padding, and the lure cut out of it."""
    host = host_of(page.document.url)
    if (owner := brands.owner(host)) and not host.startswith(_USER_CONTENT):
        return Judgement(0.0, [f"{host} is {owner.name}'s own."])
    outline, lures = page.outline, lures_of(page)
    views = {"": lures}
    may_hide_a_lure = outline.visible_fields or lures.is_candidate(is_content) or len(outline.whole_text) > MAX_TEXT
    if may_hide_a_lure and outline.is_padded:
        views["This leaves out its hidden parts and its filler."] = lures_of(page, page.unpadded_outline)
    names_brand = bool(lures.titled_as or brands.named_in(outline.title_words))
    is_own_login = "stock_login" in lures.uses or (not reported and _is_titled_as_itself(outline, host))
    if not is_own_login and (lure := excerpt(page, lures, names_brand)):
        views["This leaves out all but its title, its baits and its form."] = lures_of(lure)
    judgements = []
    for note, view in views.items():
        found = _weigh(view, host, is_content, brands, model, reported)
        judgements.append(Judgement(found.score, [*found.reasons, note] if note and found.reasons else found.reasons))
    return max(judgements, key=lambda each: each.score)


def _weigh(lures: Lures, host: str, is_content: bool, brands: BrandIndex, model: Model, reported: bool) -> Judgement:
    clues, notes = list(_traces(lures)), []
    if lures.asks_for_secret:
        clues += _whereabouts(lures, host, brands)
    if lures.is_candidate(is_content):
        bags = lures.bags()
        odds = model.scores(bags, lures.measures())["phishing"] + SHIFT
        likeness = 1 / (1 + math.exp(-max(-30, odds)))
        if likeness >= 0.2:
            notes = list(_observations(lures))
            if not clues and (excuse := _excuse(lures, host, reported)):
                likeness *= 0.6
                notes.append(excuse)
            telling = model.telling("text", bags["text"], 5)
            words = f", with words such as {_quote(telling)}" if telling else ""
            clues.append(Clue(likeness, f"Its words and markup resemble known phishing pages ({likeness:.0%}){words}."))
        elif clues:
            notes = list(_observations(lures))
        else:
            return Judgement(likeness, [])
    return Judgement(combine(clues), [clue.reason for clue in sorted(clues, reverse=True)] + notes)
