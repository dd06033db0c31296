"""A shop's prices, discounts and contact details, as its page shows them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from classification.datafiles import rules
from classification.pages.outline import Outline
from classification.pages.words import entries

STEEP = 0.4
_SIGN = r"(?:[€$£¥₽₺]|\b(?:eur|usd|gbp|chf|sek|nok|dkk|pln|czk|huf|ron|kr|zł|kč|ft|lei)\b\.?)"
_SIGN_WORDS = frozenset(
    {"eur", "usd", "gbp", "chf", "sek", "nok", "dkk", "pln", "czk", "huf", "ron", "kr", "zł", "kč", "ft", "lei"}
)
_AMOUNT = r"\d{1,3}(?:[., ]\d{3}(?!\d)|\d{1,3})?(?:[.,]\d\d?)?"
_PRICE = re.compile(rf"{_SIGN} ?({_AMOUNT})|(?<![\d.,])({_AMOUNT})(?:,-)? ?{_SIGN}")
_SPACED_THOUSANDS = re.compile(r"\d{1,3} \d{3}")
_CENTS = re.compile(r"[.,]\d\d?$")
_PERCENT_OFF = re.compile(
    r"(?:[-−–]|save:? |bespaar:? |sparen sie:? )(\d\d) ?%|(\d\d) ?% ?(?:off|korting|rabatt|de r|sleva)"
)
_RANGE = frozenset({"-", "–", "to", "tot", "bis", "à", "/"})
_PHONE = re.compile(r"(?:\+|\b0|\(|\b1-)\d[\d ()./-]{7,16}\d|\b\d{3}[-. ]\d{3}[-. ]\d{3,4}\b")
_NUMBER = re.compile(r"\d(?:[ .-]?\d){6,13}")
_MADE_UP = re.compile(r"1234567|2345678|9876543|(\d)\1{6}")
_MAIL_HOST = re.compile(r"\w@([a-z0-9-]+)\.[a-z]")
_PROFILE = re.compile(r"\b(?:facebook|instagram|twitter|youtube|linkedin)\.com/(?!share|intent)\w{3}")
_FREE_MAIL = frozenset({"gmail", "hotmail", "outlook", "yahoo", "163", "126", "qq", "aol", "yeah", "sina", "proton"})


class Reduced(NamedTuple):
    former: float
    price: float


@dataclass(frozen=True)
class Offers:
    count: int  # a price with its former price is one offer
    discounts: list[float]  # the steep ones, as fractions
    shown: bool = True  # by former prices, rather than only claimed as percentages
    reduced: Sequence[Reduced] = ()  # by however little


class _Price(NamedTuple):
    start: int  # in the text
    end: int
    amount: float


def _value(amount: str) -> float:
    cents = _CENTS.search(amount)
    whole = re.sub(r"\D", "", amount[: cents.start()] if cents else amount)
    return float(f"{whole}.{cents[0][1:] if cents else 0}")


def _is_between_a_pair(text: str) -> bool:
    """Two prices with a word or less between them are a former and a present one, as are two with a label."""
    if len(text) <= 12 and " " not in text:
        return text not in _RANGE
    return len(text) <= 30 and text.strip(" .:") in _price_labels()


@cache
def _price_labels() -> frozenset[str]:
    return frozenset(entries(rules("shops")["prices"]["labels"]))


def _prices(outline: Outline) -> list[_Price]:
    """Reads "90 189,00 €" as one amount only within one element, since a product's name may end in a number."""
    pieces = (" ".join(piece.split()) for piece in outline.pieces)
    unbroken = {amount for piece in pieces for amount in _SPACED_THOUSANDS.findall(piece)}
    prices = []
    for match in _PRICE.finditer(outline.all_words.lower):
        start, amount = match.start(), match[1] or match[2]
        spaced = _SPACED_THOUSANDS.match(match[2] or "")
        if spaced and spaced[0] not in unbroken:
            number, _, amount = amount.partition(" ")
            start += len(number) + 1
        prices.append(_Price(start, match.end(), _value(amount)))
    return prices


def offers_of(outline: Outline) -> Offers:
    text = outline.all_words.lower
    if _SIGN_WORDS.isdisjoint(outline.all_words.distinct) and not any(sign in text for sign in "€$£¥₽₺"):
        return Offers(0, [])
    prices = _prices(outline)
    reduced = []
    paired = None
    for first, second in pairwise(prices):
        between = text[first.end : second.start].strip()
        is_pair = _is_between_a_pair(between)
        if is_pair and first is not paired and first.amount and second.amount:
            low, high = sorted((first.amount, second.amount))
            reduced.append(Reduced(high, low))
            paired = second
    cuts = [1 - each.price / each.former for each in reduced]
    steep = [cut for cut in cuts if STEEP <= cut < 0.91]
    stated = [int(a or b) / 100 for a, b in _PERCENT_OFF.findall(text)] if "%" in text else []
    claimed = [cut for cut in stated if cut >= STEEP]
    lower = [each for each in reduced if each.price < each.former]
    return Offers(len(prices) - len(cuts), max(steep, claimed, key=len), 2 * len(steep) >= len(claimed), lower)


def has_social_profile(outline: Outline) -> bool:
    return any(_PROFILE.search(link) for link in outline.links[-150:] + outline.links[:50])


def has_contact_details(outline: Outline) -> bool:
    """Does the page show a telephone number, or a mail address that is not a free one?"""
    links = " ".join(link.lower() for link in outline.links if link[:4].lower() in ("tel:", "mail"))
    mail_hosts = set(_MAIL_HOST.findall(f"{links} {outline.words.lower}"))
    return "tel:" in links or bool(mail_hosts - _FREE_MAIL) or _PHONE.search(outline.text) is not None


def made_up_number(outline: Outline) -> str:
    """Finds a telephone or company number near the end of the page that only counts up, or repeats one digit."""
    numbers = _NUMBER.findall(outline.text[-1500:])
    return next((number for number in numbers if _MADE_UP.search(re.sub(r"\D", "", number))), "")
