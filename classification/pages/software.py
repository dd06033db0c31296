"""Recognises the software behind a page by the rules in data/software.toml."""

import re
from dataclasses import dataclass
from functools import cache

from classification.datafiles import rules
from classification.inputs import Page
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
    """The versions of the products that name themselves."""
    pattern, products = _generators()
    headers = (page.document.header(name) for name in ("x-generator", "x-powered-by", "x-powered-cms"))
    found: dict[str, str | None] = {}
    for text in (*page.outline.generators[:20], *headers):
        if match := pattern.match(lower := text[:200].lower()):
            version = _VERSION.match(lower, match.end())
            found[products[match[1]]] = found.get(products[match[1]]) or (version[1] if version else None)
    return found


def _behind_the_scenes(page: Page) -> Words:
    """The opening comments, and the names of headers and cookies."""
    headers = (
        value.partition("=")[0][:60] if name.lower() == "set-cookie" else name[:60]
        for name, value in page.document.headers[:100]
    )
    return Words(" ".join([*_COMMENT.findall(page.source, 0, 2000)[:2], *headers]))


def _version(name: str, page: Page, credits: list[str]) -> str | None:
    text = page.outline.words.lower
    for credit in credits:
        if (start := text.find(credit)) >= 0 and (match := _DOTTED_VERSION.match(text, start + len(credit))):
            return match[1]
    pattern = rules("software")[name].get("version")
    found = re.search(pattern, page.outline.markup_words.lower) if pattern else None
    return found[1][:20] if found else None


def _add(known: dict[str, set[str]], found: dict[str, list[str]]) -> None:
    for name, marks in found.items():
        known.setdefault(name, set()).update(marks)


def products(page: Page) -> list[Product]:
    """The best supported first."""
    outline, table = page.outline, rules("software")
    declared, credits = _declared(page), _phrases("credit").find(outline.words)
    sure: dict[str, set[str]] = {name: set(found) for name, found in credits.items()}
    for words in (outline.markup_words, outline.script_words, _behind_the_scenes(page)):
        _add(sure, _phrases("sure").find(words))
    hints: dict[str, set[str]] = {}
    if len({*declared, *sure}) != 1:  # hints fill a gap or break a tie
        for words in (outline.markup_words, outline.link_words):
            _add(hints, _phrases("hints").find(words))
    support = {
        name: _DECLARED * (name in declared) + _SURE * len(sure.get(name, ())) + _HINT * len(hints.get(name, ()))
        for name in sorted({*declared, *sure, *hints})
    }
    names = sorted((name for name in support if support[name] >= 2 * _HINT), key=lambda name: -support[name])
    names = list(dict.fromkeys(each for name in names for each in (table[name].get("within"), name) if each))
    return [
        Product(name, table[name].get("kind", "cms"), declared.get(name) or _version(name, page, credits.get(name, [])))
        for name in names
    ]
