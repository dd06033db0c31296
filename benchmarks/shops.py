"""Weighs the fake shop's learned signs, and prints how the signal does on shops that they were not fitted to.

Usage: python -m benchmarks.shops SHOPS.jsonl.gz [--folds N] [--into FOLDER]

Each line has a shop's `url`, `fake`, `links`, and `prices` with `price` and `hasLineThrough`. There is no text, so each
shop is made into a page twice: with a company's details, and without any.
"""

import argparse
import gzip
import json
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any
from unittest.mock import patch

from classification.classifiers.abuse_fake_shop import shop_clues
from classification.datafiles import FOLDER
from classification.inputs import Page
from classification.pages import shop_signs
from classification.pages.offers import offers_of
from classification.signals import DEFAULT_POLICY, combine
from scans.probes.contract import Document

_REAL_PER_FAKE = 15  # the list has as many of each, and a zone has not
_MAX_WEIGHT = 0.9
_FOOTERS = {"with a company's details": "Tel. 0318 610 472. KvK 09173846", "without contact details": ""}
_FILES = (".js", ".css", ".png", ".jpg", ".jpeg", ".webp", ".svg", ".gif")


@dataclass(frozen=True)
class Shop:
    is_fake: bool
    pages: dict[str, Page]  # by footer
    signs: frozenset[str]


def _offers(prices: list[dict[str, Any]]) -> Iterator[str]:
    """Writes each struck price beside the lower one on the side where this shop mostly has it. Currency is left out."""

    def partners(step: int) -> dict[int, int]:
        struck = (at for at, each in enumerate(prices) if each["hasLineThrough"] and 0 <= at + step < len(prices))
        lower = (at for at in struck if 0 < prices[at + step]["price"] < prices[at]["price"])
        return {at: at + step for at in lower if not prices[at + step]["hasLineThrough"]}

    paired = max(partners(1), partners(-1), key=len)
    for at, each in enumerate(prices):
        if at in paired:
            yield f"€ {each['price']:.2f} € {prices[paired[at]]['price']:.2f}"
        elif at not in paired.values():
            yield f"€ {each['price']:.2f}"


def read_shop(record: dict[str, Any]) -> Shop:
    links = (
        f'<link href="{escape(url)}">' if url.endswith(_FILES) else f'<a href="{escape(url)}"></a>'
        for url in record["links"]
    )
    offers = (f"<p>A thing for sale {offer} Add to cart</p>" for offer in _offers(record["prices"]))
    body = "".join([*links, *offers])
    headers = (("content-type", "text/html; charset=utf-8"),)
    pages = {
        name: Page(Document(record["url"], 200, headers, f"{body}<p>{footer}".encode(errors="replace")))
        for name, footer in _FOOTERS.items()
    }
    outline = next(iter(pages.values())).outline
    signs = [*shop_signs.hard_signs(outline), *shop_signs.soft_signs(offers_of(outline), record["url"], is_steep=False)]
    return Shop(record["fake"], pages, frozenset(name for name, _ in signs))


def fit(shops: Sequence[Shop]) -> dict[str, float]:
    """A sign's weight is the share of fakes among the shops that show it, with one more real shop for caution."""
    seen = Counter((sign, shop.is_fake) for shop in shops for sign in shop.signs)
    shares = {
        sign: seen[sign, True] / (seen[sign, True] + _REAL_PER_FAKE * (seen[sign, False] + 1))
        for sign in shop_signs.SIGNS
    }
    return {sign: round(min(share, _MAX_WEIGHT), 2) for sign, share in shares.items()}


def cross_validate(shops: Sequence[Shop], fold_of: Sequence[int]) -> None:
    hits: dict[tuple[str, bool], list[bool]] = defaultdict(list)
    for fold in set(fold_of):
        weights = fit([shop for shop, its in zip(shops, fold_of, strict=True) if its != fold])
        with patch.object(shop_signs, "weights", weights.copy):
            for shop in (shop for shop, its in zip(shops, fold_of, strict=True) if its == fold):
                for name, page in shop.pages.items():
                    hits[name, shop.is_fake].append(
                        combine(shop_clues(page, None)) >= DEFAULT_POLICY.threshold("fake_shop")
                    )
    for (name, is_fake), each in sorted(hits.items()):
        measure = "found" if is_fake else "false alarms"
        print(f"  {name:26} {measure:13} {sum(each) / len(each):6.1%}  {sum(each):4} of {len(each)}")


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shops", type=Path)
    parser.add_argument("--folds", type=int, default=10)
    parser.add_argument("--into", type=Path, default=FOLDER, help="where to write the weights")
    options = parser.parse_args(arguments)
    with gzip.open(options.shops, "rt", encoding="utf-8") as lines:
        records = [json.loads(line) for line in lines]
    shops = [read_shop(record) for record in records]
    weights = fit(shops)
    (options.into / "shop.model.json").write_text(f"{json.dumps(weights)}\n", encoding="utf-8")
    print(weights)
    by_shop = [zlib.crc32(record["url"].encode()) % options.folds for record in records]
    print("Folds by shop:")
    cross_validate(shops, by_shop)
    print("With the shops of the known kit in one fold, as if it were new:")
    cross_validate(shops, [0 if "kit" in shop.signs else fold for shop, fold in zip(shops, by_shop, strict=True)])


if __name__ == "__main__":
    main()
