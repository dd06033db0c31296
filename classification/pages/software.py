"""Recognises the software behind a page by the rules in data/software.toml."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from classification.datafiles import rules
from classification.inputs import Page
from classification.pages.own_assets import OwnAssets
from classification.pages.words import Phrases, Words, entries

_VERSION = re.compile(r"\D{0,22}?\b[vx]?(\d{1,4}(?:\.\d{1,4}){0,3})\b")
_DOTTED_VERSION = re.compile(r"[®™!\s]*(?:version\s)?[vx]?(\d{1,2}(?:\.\d{1,3}){1,3})\b")
_COMMENT = re.compile(r"<!--(.{0,300})", re.S)
_DECLARED, _SURE, _HINT = 10.0, 1.5, 0.5


@dataclass(frozen=True, slots=True)
class Product:
    name: str
    kind: str
    version: str | None


@cache
def _phrases(key: str) -> Phrases:
    return Phrases({name: rule.get(key, "") for name, rule in rules("software").items()}, literal=key != "credit")


@cache
def _generators() -> tuple[re.Pattern[str], dict[str, str]]:
    products = {
        start: name for name, rule in rules("software").items() for start in entries(rule.get("generator", name))
    }
    return re.compile(rf"({'|'.join(map(re.escape, products))})(?![a-z])"), products


def _declared(page: Page) -> dict[str, str | None]:
    """Finds the versions of the products that name themselves."""
    pattern, products = _generators()
    headers = (page.document.header(name) for name in ("x-generator", "x-powered-by", "x-powered-cms"))
    found: dict[str, str | None] = {}
    for text in (*page.outline.generators[:20], *headers):
        if match := pattern.match(lower := text[:200].lower()):
            version = _VERSION.match(lower, match.end())
            found[products[match[1]]] = found.get(products[match[1]]) or (version[1] if version else None)
    return found


def _comment_and_header_words(page: Page) -> Words:
    """Collects the words of the opening comments, and the names of headers and cookies."""
    headers = (
        value.partition("=")[0][:60] if name.lower() == "set-cookie" else name[:60]
        for name, value in page.document.headers[:100]
    )
    return Words(" ".join([*_COMMENT.findall(page.source, 0, 2000)[:2], *headers]))


def _version(name: str, page: Page, own: OwnAssets, credits: list[str]) -> str | None:
    text = page.outline.words.lower
    for credit in credits:
        if (start := text.find(credit)) >= 0 and (match := _DOTTED_VERSION.match(text, start + len(credit))):
            return match[1]
    if not (pattern := rules("software")[name].get("version")):
        return None
    matches = (re.search(pattern, url.lower()) for url in page.outline.code_urls if own.has(url))
    return next((match[1][:20] for match in matches if match), None)


def _add(known: dict[str, set[str]], found: dict[str, list[str]], is_own: Callable[[str], bool] | None = None) -> None:
    for name, markers in found.items():
        if kept := list(filter(is_own, markers)):
            known.setdefault(name, set()).update(kept)


def products(page: Page) -> list[Product]:
    """Lists the products that the page shows, the best supported first."""
    outline = page.outline
    table = rules("software")
    declared = _declared(page)
    credits = _phrases("credit").find(outline.words)
    own = OwnAssets(outline, page.document.url)
    sure: dict[str, set[str]] = {name: set(found) for name, found in credits.items()}
    _add(sure, _phrases("sure").find(outline.markup_words), own.in_markup)
    _add(sure, _phrases("sure").find(outline.script_words), own.in_scripts)
    _add(sure, _phrases("sure").find(_comment_and_header_words(page)))
    hints: dict[str, set[str]] = {}
    if len({*declared, *sure}) != 1:  # hints fill a gap or break a tie
        _add(hints, _phrases("hints").find(outline.markup_words), own.in_markup)
        _add(hints, _phrases("hints").find(outline.link_words), own.in_links)
    support = {
        name: _DECLARED * (name in declared) + _SURE * len(sure.get(name, ())) + _HINT * len(hints.get(name, ()))
        for name in sorted({*declared, *sure, *hints})
    }
    names = sorted((name for name in support if support[name] >= 2 * _HINT), key=lambda name: -support[name])
    names = list(dict.fromkeys(each for name in names for each in (table[name].get("within"), name) if each))
    versions = {name: declared.get(name) or _version(name, page, own, credits.get(name, [])) for name in names}
    return [Product(name, table[name].get("kind", "cms"), version) for name, version in versions.items()]
