"""Makes small, plain pages from large legitimate ones.

A corpus's legitimate pages are large and its phishing pages small, while a zone is full of small legitimate ones.
Without these a model learns that small means phishing.
"""

import random
from html import escape

from classification.inputs import Page
from classification.pages.outline import Outline
from classification.saved_pages import saved_page

_FILES = ("index", "home", "contact", "about", "info", "news", "links", "fotos", "agenda", "login")
_IMAGES = ("images/logo.png", "img/header.jpg", "logo.gif", "foto.jpg", "images/banner.jpg", "/images/home.jpg")
_STYLES = ("", "style.css", "css/style.css", "/css/main.css", "css/bootstrap.min.css")


def shrink(outline: Outline, seed: str) -> Page:
    """Makes a small, home-made page from another's title, a few sentences and menu items, and perhaps a form."""
    rng = random.Random(seed)
    pieces = [escape(" ".join(piece.split())[:200]) for piece in outline.pieces]
    menu = [piece for piece in pieces if len(piece) < 20]
    sentences = [piece for piece in pieces if len(piece) >= 30]
    parts = [f"<title>{escape(outline.title[: rng.choice((20, 40, 100))])}</title>"]
    if style := rng.choice(_STYLES):
        parts.append(f'<link rel="stylesheet" href="{style}">')
    parts += [f'<img src="{image}">' for image in rng.sample(_IMAGES, rng.randint(0, 3))]
    ending = rng.choice((".html", ".htm", ".php"))
    parts += [f'<a href="{rng.choice(_FILES)}{ending}">{item}</a>' for item in menu[: rng.randint(0, 8)]]
    parts += [f"<p>{each}</p>" for each in rng.sample(sentences, min(len(sentences), rng.randint(1, 5)))]
    if outline.visible_fields and rng.random() < 0.3:
        parts.append(f'<form method="post" action="{rng.choice(("", "/login", "index.php", "login.php"))}">')
        parts += [
            f'{escape(field.before)} <input type="{escape(field.kind)}" name="{escape(field.name.partition(" ")[0])}">'
            for field in outline.visible_fields[:3]
        ]
    return saved_page("\n".join(parts).encode())
