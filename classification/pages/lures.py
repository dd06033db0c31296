"""Recognises lure pages, which ask for nothing yet and only lead on to a page that does."""

import re
from collections.abc import Iterator

from classification.datafiles import rules
from classification.lookalikes import BrandIndex
from classification.pages.concepts import Concepts, quoted
from classification.pages.disguises import ambiguous_names, disguise_clues
from classification.pages.mentions import Mentions
from classification.pages.offers import has_contact_details
from classification.pages.outline import Outline, host_of
from classification.pages.phishing import own_brand
from classification.pages.scams import Claim
from classification.pages.words import Words, entries, phrases, split
from classification.signals import Clue
from scans.probes.names import owner_of

_TINY, _SHORT = 400, 1500  # bytes of text
_MAX_LINKS = 25
_PLANTED_PAGE = re.compile(r"//.+/(?:wp-includes|wp-admin|\.well-known)/[^?#]+(?:/|\.html?|\.php)(?:$|[?#])")
_BAITS = (
    Claim(0.6, "It says that a message or document is waiting", ("waiting item",), 40),
    Claim(0.6, "It offers a document in the name of a file service", ("file_service item go_on",), 60),
    Claim(0.6, "It threatens the visitor's account", ("threatened account prove",), 250),
    Claim(0.6, "It says that a parcel is held up", ("parcel held pay", "parcel held prove"), 200),
    Claim(0.6, "It has the visitor allow notifications under a pretext", ("allow pretext",), 50),
)


def _is_named_by(host: str, name: str) -> bool:
    """Is the host's registered name just this brand's, as its site in another country would be?"""
    return "".join(split(owner_of(host).partition(".")[0])) == "".join(split(name.lower()))


def _title_brand(outline: Outline, host: str) -> str:
    """Finds the brand that is all that the title says."""
    names = phrases("phishing", "names").find(outline.title_words)
    filler = set(entries(rules("scams")["titles"]["filler"]))
    for name in sorted(set(names.get("imitated", ())) - ambiguous_names()):
        if outline.title_words.distinct - filler <= set(split(name)) and not _is_named_by(host, name):
            return name
    return ""


def _wallet_clues(outline: Outline, concepts: Concepts, host: str) -> Iterator[Clue]:
    title = Concepts("scams", outline.title_words)
    brands = [span for span in title.spans("wallet_brand") if span.start < 3]
    if not brands or title.has("review") or not (concepts.has("coin") and concepts.has("get_app")):
        return
    name = title.text[brands[0].start : brands[0].end]
    is_shop = "cart" in phrases("shops", "text").find(outline.words)
    if not is_shop and not _is_named_by(host, name) and not Mentions(outline).is_about_abuse:
        yield Clue(0.6, f"It is titled as the wallet or exchange {quoted(name)}, and offers its app or log-in.")
        if title.has("get_app") or title.has("wallet"):
            yield Clue(0.35, f"Its title is that of the maker's own site: {quoted(outline.title)}.")


def _bait_clues(outline: Outline, concepts: Concepts) -> Iterator[Clue]:
    mentions = Mentions(outline)
    for bait in _BAITS:
        if (span := mentions.first_own(bait.statements(concepts))) and not mentions.is_about_abuse:
            yield Clue(bait.weight, f"{bait.says}: {concepts.quote(span)}.")
            return


def _short_page_clues(outline: Outline, concepts: Concepts, host: str, brands: BrandIndex) -> Iterator[Clue]:
    is_tiny = outline.text_size <= _TINY
    yield from _bait_clues(outline, concepts)
    if brand := _title_brand(outline, host):
        yield Clue(0.6 if is_tiny else 0.45, f"Its title is only a brand's name: {quoted(brand)}.")
    yield from disguise_clues(outline, brands, 0.6)
    planted = (link for link in outline.links if host_of(link) != host and _PLANTED_PAGE.search(link))
    if is_tiny and len(outline.links) <= 2 and (link := next(planted, "")):
        yield Clue(0.6, f"It leads to a page in a system folder of another site: {quoted(link)}.")


def lure_clues(outline: Outline, concepts: Concepts, host: str, brands: BrandIndex) -> list[Clue]:
    clues = list(_wallet_clues(outline, concepts, host))
    if outline.text_size > _SHORT or len(outline.links) > _MAX_LINKS:
        return clues
    clues += _short_page_clues(outline, concepts, host, brands)
    if not clues:
        return []
    has_form = any(field.kind == "password" for field in outline.fields)
    onward = [link for link in outline.links if link != "/" and not own_brand(host_of(link), brands)]
    leads_on = bool(onward) if outline.links else Concepts("scams", Words(outline.text)).has("go_on")
    is_anonymous = not has_contact_details(outline) or len(outline.links) <= 6
    if leads_on and is_anonymous and not has_form:
        clues.append(Clue(0.3, "It says little else, and only leads on."))
    return clues
