"""Cuts the lure out of a padded page. The model weighs a page as a whole, so filler would drown the lure."""

from dataclasses import replace
from html import escape

from classification.datafiles import rules
from classification.inputs import Page
from classification.pages.contents import FormField
from classification.pages.outline import Outline
from classification.pages.phishing_features import PhishingFeatures, asking_fields
from classification.pages.words import Words, entries, phrases

_BAITS = ("pressure", "document", "wallet")
_PIECES_BEFORE, _PIECES_AFTER, _LONGEST_PIECE = 4, 2, 150
_MAX_FIELDS = 8


def _baits(words: Words) -> list[str]:
    found = phrases("phishing", "text").find(words)
    ordinary = set(entries(rules("phishing")["excerpt"]["ordinary"]))
    return [phrase for group in _BAITS for phrase in found.get(group, ()) if phrase not in ordinary]


def _text_around(outline: Outline, fields: list[FormField]) -> list[str]:
    places = {at for field in fields for at in range(field.place - _PIECES_BEFORE, field.place + _PIECES_AFTER)}
    pieces = (outline.pieces[at] for at in sorted(places) if 0 <= at < len(outline.pieces))
    return [text for piece in pieces if len(text := " ".join(piece.split())) <= _LONGEST_PIECE]


def _input(field: FormField) -> str:
    return f'<input type="{escape(field.kind)}" name="{escape(field.name)}">'


def excerpt(page: Page, features: PhishingFeatures, names_brand: bool) -> Page | None:
    """Makes a page of only the title, the baits, and the fields that ask for a secret with the text around them.

    Any large site has a log-in form and an urgent phrase somewhere. So the bait must be beside the form, unless the
    title names a brand. Then a bait anywhere will do, and so will a form like a kit's.
    """
    outline = page.outline
    if not features.asks_for_secret and not (names_brand and features.has_login_title):
        return None
    fields = asking_fields(outline)[:_MAX_FIELDS]
    around = _text_around(outline, fields)
    baits = _baits(outline.all_words if names_brand else Words(" ".join([outline.title, *around])))
    is_like_a_kit = features.own_script or {"password", "card"} <= features.asks.keys()
    if not baits and not (names_brand and fields and is_like_a_kit):
        return None
    parts = [f"<title>{escape(outline.title)}</title>", *(f"<p>{escape(text)}</p>" for text in (*baits, *around))]
    if fields:
        parts += [f'<form action="{escape(fields[0].action)}">', *map(_input, fields)]
    headers = (("content-type", "text/html; charset=utf-8"),)
    return Page(replace(page.document, headers=headers, body="".join(parts).encode(errors="replace")))
