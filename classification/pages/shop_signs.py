"""The signs of a fake shop that were learned from a list of known ones, which has links and prices but no text.

`benchmarks.shops` works out their weights.
"""

from collections.abc import Iterator
from functools import cache

from classification.datafiles import rules
from classification.pages import model
from classification.pages.concepts import quoted
from classification.pages.offers import Offers
from classification.pages.outline import Outline, host_of
from classification.pages.words import entries, phrases
from scans.probes.names import owner_of

SIGNS = ("kit", "unlicensed_pills", "bargain_name", "computed_prices", "all_reduced")
_ENOUGH = 8  # offers


@cache
def weights() -> dict[str, float]:
    return dict(model.stored("shop"))


def _is_odd(price: float) -> bool:
    """Does it end as no shopkeeper would end it, such as 13.97?"""
    cents = round(price * 100)
    return cents % 5 != 0 and cents % 10 not in (8, 9)


def _price_sign(offers: Offers) -> Iterator[tuple[str, str]]:
    reduced = offers.reduced
    if len(reduced) < _ENOUGH or len(reduced) < 0.8 * offers.count:
        return
    prices = {offer.price for offer in reduced}
    odd = sorted(filter(_is_odd, prices))
    share = f"{len(reduced)} of {offers.count} offers are reduced"
    if len(odd) >= max(5, len(prices) / 2):
        yield (
            "computed_prices",
            f"{share}, to prices that a program worked out, such as {odd[0]:.2f} and {odd[-1]:.2f}.",
        )
    else:
        yield "all_reduced", f"{share}."


def hard_signs(outline: Outline) -> Iterator[tuple[str, str]]:
    """Yields the name and reason of each sign that no company details can explain."""
    if kit := phrases("shops", "markup").find(outline.markup_words).get("kit"):
        yield "kit", f"It loads {quoted(kit[0])}, which is known only from fake shops."
    pills = phrases("shops", "links").find(outline.link_words).get("unlicensed", [])
    if len(pills) >= 2:
        yield "unlicensed_pills", f"It sells pills that have no licence in Europe: {', '.join(map(quoted, pills[:3]))}."


def soft_signs(offers: Offers, url: str, is_steep: bool) -> Iterator[tuple[str, str]]:
    """Yields those that an honest outlet may show too. Prices that count as steeply discounted do not count again."""
    if not is_steep:
        yield from _price_sign(offers)
    name = owner_of(host_of(url)).partition(".")[0].replace("wholesale", "")
    if word := next((word for word in entries(rules("shops")["names"]["bargain"]) if word in name), ""):
        yield "bargain_name", f"Its name promises a bargain: {quoted(word)}."
