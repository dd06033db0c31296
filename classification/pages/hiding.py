"""Finds the links that a page hides, by their own style or by the page's style sheets and scripts."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from lxml import etree

from classification.pages.outline import Outline

_MAX_STYLE = 300_000  # characters
_MAX_LINKS = 2000
_OUT_OF_SIGHT = {
    "placed off the screen": re.compile(
        r"(?:left|top|right|text-indent):-(?:\d{3}|[5-9]\d(?:em|%))|(?:left|top):\d{4}|translate[xy]?\(-\d{4}"
    ),
    "too small to see": re.compile(
        r"font-size:(?:0(?:\.0\d*)?[a-z%]*|[01](?:\.\d+)?p[xt])(?:;|!|$)"
        r"|clip:rect\([01](?:px)?,?[01](?:px)?,?[01]|scale\(0\)"
        r"|^(?=.*overflow:(?:hidden|auto))(?=.*(?<![a-z-])(?:height|width):[0-3](?:px|pt)?(?:;|!|$))"
    ),
    "in the colour of its background": re.compile(
        r"^(?=.*(?<!-)color:([#\w]+)(?:;|$))(?=.*background(?:-color)?:\1(?:;|$))"
    ),
}
_NOT_SHOWN = re.compile(r"display:none|visibility:hidden|opacity:0(?:\.0\d*)?(?:;|!|$)|color:transparent")
NOT_SHOWN = "not shown"
_RULE = re.compile(r"(?<![^{}])([^{}]{1,300})\{([^{}]{1,500})\}")
_SIMPLE_SELECTOR = re.compile(r"(?:div|span|p|a)?([#.][\w-]+)")
_HIDDEN_BY_SCRIPT = re.compile(r"""getElementById\(\s*["']([\w-]{1,60})["']\s*\)\.style\.display\s*=\s*["']none""")
# Parts that a visitor can unfold, or that take turns.
_FOLDS = re.compile(
    r"menu|nav|drop|cookie|consent|gdpr|modal|popup|dialog|(?<![a-z])tabs?(?![a-z])|slide|carousel|accordion|collaps|sponsor|partner",
    re.I,
)
_NO_TEXT = frozenset({"script", "style", "noscript", "template", "title"})


class Link(NamedTuple):
    url: str
    text: str
    hidden: str  # how, or empty
    is_folded: bool  # in a menu, a banner or the like


@dataclass
class Sight:
    links: list[Link] = field(default_factory=list)
    shown: list[str] = field(default_factory=list)  # the text that is neither hidden nor a link to another site


def _how_hidden(style: str) -> str:
    style = "".join(style[:1000].lower().split())
    how = next((how for how, pattern in _OUT_OF_SIGHT.items() if pattern.search(style)), "")
    return how or (NOT_SHOWN if _NOT_SHOWN.search(style) else "")


def _hidden_names(root: etree._Element, outline: Outline) -> dict[str, str]:
    """Says how each #id and .class is hidden. A rule with a more complex selector is left out."""
    names = {f"#{name}": NOT_SHOWN for name in _HIDDEN_BY_SCRIPT.findall(outline.code)}
    sheets = "}".join(style.text or "" for style in root.iter("style"))[:_MAX_STYLE]
    for selectors, style in _RULE.findall(sheets):
        simple = [match[1] for each in selectors.split(",") if (match := _SIMPLE_SELECTOR.fullmatch(each.strip()))]
        if simple and (how := _how_hidden(style)):
            names |= dict.fromkeys(simple, how)
    return names


def _is_tiny_marquee(element: etree._Element) -> bool:
    """A marquee shows nothing outside its own box, whatever its style says of overflow."""
    size = f"width:{element.get('width')};height:{element.get('height')}"
    return bool(_how_hidden(f"overflow:hidden;{size};{element.get('style', '')}"))


def _hides(element: etree._Element, names: dict[str, str]) -> str:
    if element.tag in ("html", "body"):  # hidden only until the page has loaded
        return ""
    if (style := element.get("style")) and (how := _how_hidden(style)):
        return how
    if element.tag == "noscript" or element.get("hidden") is not None:
        return NOT_SHOWN
    if element.tag == "marquee" and _is_tiny_marquee(element):
        return "too small to see"
    selectors = [f"#{element.get('id')}", *(f".{name}" for name in element.get("class", "").split()[:20])]
    return next((names[each] for each in selectors if each in names), "")


def _folds(element: etree._Element) -> bool:
    """Is it, or the element around it, a menu, a banner or the like?"""
    parent = element.getparent()
    return any(
        each.tag in ("nav", "li", "dialog", "details")
        or _FOLDS.search(" ".join(each.get(name, "")[:200] for name in ("class", "id", "role")))
        for each in (element, parent)
        if each is not None and each.tag != "body"
    )


def sight_of(root: etree._Element, outline: Outline) -> Sight:
    """Sorts a page's links and text by whether a visitor sees them."""
    names = _hidden_names(root, outline)
    sight = Sight()
    hider: etree._Element | None = None
    how, is_folded = "", False
    for event, element in etree.iterwalk(root, events=("start", "end")):
        if event == "end":
            if element is hider:
                hider, how, is_folded = None, "", False
            if not how and element.tail:
                sight.shown.append(element.tail)
            continue
        if hider is None and (how := _hides(element, names)):
            hider, is_folded = element, _folds(element)
        url = element.get("href", "").strip() if element.tag == "a" else ""
        if url and len(sight.links) < _MAX_LINKS:
            text = " ".join("".join(map(str, element.itertext()))[:200].split()) or element.get("title", "")[:200]
            sight.links.append(Link(url[:300], text, how, is_folded))
        if not how and element.text and element.tag not in _NO_TEXT and "//" not in url:
            sight.shown.append(element.text)
    return sight
