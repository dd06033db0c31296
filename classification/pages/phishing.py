"""Scores one page as phishing, and says why."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

from classification.inputs import Page
from classification.lookalikes import BrandIndex
from classification.pages.lures import Lures
from classification.pages.model import Model
from classification.pages.outline import host_of
from classification.pages.words import Words
from classification.signals import Clue, combine
from scans.probes.names import site_of
from scans.probes.text import clean

# Added to the model's log-odds, so that the default threshold gives the cross-validated false-alarm rate in the manual.
SHIFT = 0.7
_KIT_FAILURE = re.compile(r"\b(?:copy|mkdir)\((?:\./)?[0-9a-f]{32}")
_DROP_BOX = re.compile(r"api\.telegram\.org/bot|discord(?:app)?\.com/api/webhooks")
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
    if _DROP_BOX.search(outline.script_words.lower) or any(_DROP_BOX.search(action) for action in outline.actions):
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
    targets = (target for action in outline.actions[:10] if (target := host_of(action)))
    if len(outline.actions) == 1 and (other := next((t for t in targets if site_of(t) != site_of(host)), None)):
        yield Clue(0.2, f"Its form is sent to another site, {clean(other, 100)}.")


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
    name = "".join(Words(site_of(host).partition(".")[0]).sequence)
    if len(name) >= 4 and name in "".join(lures.outline.title_words.sequence) and not lures.titled_as:
        return "Its title is the site's own name, which lowers the score."
    return ""


def judge(
    page: Page, lures: Lures, is_content: bool, brands: BrandIndex, model: Model, reported: bool = False
) -> Judgement:
    host = host_of(page.document.url)
    if (owner := brands.owner(host)) and not host.startswith(_USER_CONTENT):
        return Judgement(0.0, [f"{host} is {owner.name}'s own."])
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
