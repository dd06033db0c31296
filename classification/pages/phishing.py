"""Scores one page as phishing, and says why."""

import math
import re
from collections.abc import Iterator

from classification.inputs import Page
from classification.lookalikes import Brand, BrandIndex
from classification.pages.disguises import disguise_clues
from classification.pages.excerpts import excerpt
from classification.pages.mentions import Mentions
from classification.pages.model import Model
from classification.pages.outline import MAX_TEXT, Outline, host_of
from classification.pages.phishing_features import PhishingFeatures, names_password, phishing_features
from classification.pages.words import Words
from classification.signals import Clue, combine
from classification.worst_page import Judgement
from scans.probes.names import owner_of
from scans.probes.text import clean

# Added to the model's log-odds, so that the default threshold gives the cross-validated false-alarm rate in the manual.
SHIFT = 0.9
_KIT_FAILURE = re.compile(r"\b(?:copy|mkdir)\((?:\./|\) .{0,60})?[0-9a-f]{32}")
_DISCOUNT = re.compile(r"(?<!\d)\d\d? ?% ?(?:off|discount|korting|rabat|de r[ée]duction|de desc|di sconto)", re.I)
_WEBHOOKS = ("api.telegram.org/bot", "discord.com/api/webhooks", "discordapp.com/api/webhooks")
_USER_CONTENT = ("sites.", "docs.", "forms.", "script.", "drive.", "storage.")  # a brand's hosts that anyone can fill
_ASKS = {
    "card": "payment card details",
    "identity": "a PIN or identity details",
    "wallet": "a crypto wallet's recovery phrase or key",
}
_SAYS = {
    "pressure": "It uses urgent or threatening language",
    "document": "It promises a document",
    "wallet": "It mentions a crypto wallet's recovery phrase or key",
    "prize": "It promises a prize",
    "parcel": "It mentions a parcel or a payment",
}
_WITHOUT_PADDING = "The score is for the page without its hidden parts and repeated filler."
_EXCERPT_ONLY = "The score is for the page's title, suspicious phrases and form alone."


def _quote(found: list[str]) -> str:
    return ", ".join(f'"{clean(each, 80)}"' for each in found[:5])


def _observations(features: PhishingFeatures) -> Iterator[str]:
    """Describes those inputs of the model's score that an analyst can see on the page."""
    if features.unmasked_password:
        yield "It asks for a password in a plain text field."
    elif features.password_fields:
        yield "It asks for a password."
    yield from (
        f"It asks for {what}: {_quote(features.asks[group])}."
        for group, what in _ASKS.items()
        if group in features.asks
    )
    yield from (f"{what}: {_quote(features.says[group])}." for group, what in _SAYS.items() if group in features.says)
    if features.titled_as:
        yield f"It calls itself by a name that is often imitated: {_quote(features.titled_as)}."
    if len(features.mail_providers) >= 3:
        yield f"It offers several mail providers: {_quote(features.mail_providers)}."
    if features.saved_from:
        yield f"It was saved from {_quote([features.saved_from])}."
    if features.dead_links >= 3:
        yield f"{features.dead_links} of its links lead nowhere."


def _takedown_clues(features: PhishingFeatures) -> Iterator[Clue]:
    """Finds what phishing leaves behind when the page itself is gone."""
    if len(features.outline.text) < 2000 and "takedown" in features.says:
        yield Clue(0.8, f"Its host shows a warning in its place: {_quote(features.says['takedown'])}.")
    if _KIT_FAILURE.search(features.outline.text, 0, 2000):
        yield Clue(0.8, "A script failed while copying itself to a random folder, as phishing kits do.")


def _impersonation_clues(features: PhishingFeatures, host: str, brands: BrandIndex) -> Iterator[Clue]:
    """Checks whose page it claims to be, and where it sends the secret that it asks for."""
    outline = features.outline
    if any(webhook in text for text in (outline.code, *outline.actions) for webhook in _WEBHOOKS):
        yield Clue(0.7, "It sends to a chat bot or webhook.")
    if features.disguised_label:
        weight = 0.75 if features.unmasked_password else 0.5
        yield Clue(
            weight, f"It asks for a password in a spelling that filters miss: {_quote([features.disguised_label])}."
        )
    if "session" in features.asks:
        yield Clue(
            0.75, f"It asks for the cookie that keeps the visitor signed in: {_quote(features.asks['session'])}."
        )
    yield from disguise_clues(outline, brands, 0.75 if outline.text_size < 3000 else 0.4)
    if features.titled_as and features.password_fields and (script := features.own_script):
        name = _quote(features.titled_as[:1])
        yield Clue(
            0.65,
            f"It is titled {name}, but posts to a script in its own folder, {_quote([script])}, as phishing kits do.",
        )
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


def _own_login_reason(features: PhishingFeatures, host: str, brands: BrandIndex, reported: bool) -> str:
    """Says why this looks like the site's own log-in page. Empty if it does not."""
    if features.says.keys() & {"pressure", "document", "wallet"} or features.asks.keys() & {"card", "wallet"}:
        return ""
    links = features.outline.links
    if links and not features.outline.visible_fields and all(own_brand(host_of(url), brands) for url in links):
        return "It asks for nothing, and links only to brands' own sites, which lowers the score."
    borrows = any(
        host_of(url) not in ("", host) for url in features.outline.resources[:5] + features.outline.actions[:3]
    )
    if "stock_login" in features.uses and not (features.saved_from or "saved_copy" in features.uses or borrows):
        return "It looks like the log-in page of common software, which lowers the score."
    if not host or reported:
        return ""
    # A zone has far more intranets and members' pages than phishing pages.
    if not features.has_bait and not features.names:
        return "It is a main page with no brand, threat or promise, which lowers the score."
    if _is_titled_as_itself(features.outline, host) and not features.titled_as:
        return "Its title is the site's own name, which lowers the score."
    return ""


def _harmless_form_reason(features: PhishingFeatures) -> str:
    """Says why a page with no field for a secret only has the words of phishing. Empty if nothing explains them."""
    if features.password_fields or features.asks.keys() - {"account", "password"}:
        return ""
    outline = features.outline
    is_named_in_field = any(names_password(field.name) for field in outline.visible_fields)
    only_mentions_password = features.unmasked_password and not is_named_in_field
    if only_mentions_password and "pressure" not in features.says and Mentions(outline).is_about_abuse:
        return "The page writes about fraud, which lowers the score."
    is_only_a_prize = features.says.keys() - {"sign_up", "mail"} == {"prize"}
    if is_only_a_prize and not features.asks_for_secret and not features.names and _DISCOUNT.search(outline.text):
        return "Its prize is a shop's discount, which lowers the score."
    return ""


def own_brand(host: str, brands: BrandIndex) -> Brand | None:
    """Finds the brand that itself writes the pages of a host."""
    return None if host.startswith(_USER_CONTENT) else brands.owner(host)


def judge(page: Page, is_content: bool, brands: BrandIndex, model: Model, reported: bool = False) -> Judgement:
    """Gives the worst score of the whole page, the page without padding, and an excerpt of it."""
    host = host_of(page.document.url)
    if owner := own_brand(host, brands):
        return Judgement(0.0, [f"{host} is {owner.name}'s own."])
    outline = page.outline
    features = phishing_features(page)
    views = {"": features}
    may_hide_a_lure = outline.visible_fields or features.is_candidate(is_content) or len(outline.whole_text) > MAX_TEXT
    if may_hide_a_lure and outline.is_padded:
        views[_WITHOUT_PADDING] = phishing_features(page, page.unpadded_outline)
    names_brand = bool(features.titled_as or brands.named_in(outline.title_words))
    is_own_login = "stock_login" in features.uses or (not reported and _is_titled_as_itself(outline, host))
    if not is_own_login and (cut_out := excerpt(page, features, names_brand)):
        views[_EXCERPT_ONLY] = phishing_features(cut_out)
    judgements = []
    for note, view in views.items():
        found = _weigh(view, host, is_content, brands, model, reported)
        judgements.append(Judgement(found.score, [*found.reasons, note] if note and found.reasons else found.reasons))
    return max(judgements, key=lambda each: each.score)


def _weigh(
    features: PhishingFeatures, host: str, is_content: bool, brands: BrandIndex, model: Model, reported: bool
) -> Judgement:
    clues = list(_takedown_clues(features))
    notes: list[str] = []
    if features.asks_for_secret:
        clues += _impersonation_clues(features, host, brands)
    if features.is_candidate(is_content):
        bags = features.bags()
        odds = model.scores(bags, features.measures())["phishing"] + SHIFT
        probability = 1 / (1 + math.exp(-max(-30, odds)))
        if probability >= 0.2:
            notes = list(_observations(features))
            doubt = _own_login_reason(features, host, brands, reported) or _harmless_form_reason(features)
            if doubt and not clues:
                probability *= 0.6
                notes.append(doubt)
            top_words = model.top_words("text", bags["text"], 5)
            words = f", with words such as {_quote(top_words)}" if top_words else ""
            clues.append(
                Clue(probability, f"Its words and markup resemble known phishing pages ({probability:.0%}){words}.")
            )
        elif clues:
            notes = list(_observations(features))
        else:
            return Judgement(probability, [])
    return Judgement(combine(clues), [clue.reason for clue in sorted(clues, reverse=True)] + notes)
