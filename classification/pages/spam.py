"""Recognises the spam that intruders put on a site: links, titles and redirects for a trade that is not the site's."""

import re
from collections.abc import Iterator

from classification.inputs import Page
from classification.pages.concepts import Concepts, quoted
from classification.pages.hiding import NOT_SHOWN, Link, sight_of
from classification.pages.outline import Outline, host_of
from classification.pages.script_redirects import script_targets
from classification.pages.words import Words
from classification.signals import Clue, counted
from scans.probes.names import owner_of

# By their concepts in data/spam.toml.
TRADES = {
    "gambling": "gambling",
    "pills": "pills",
    "sex": "sex",
    "loans": "quick loans",
    "essays": "essay writing",
    "copies": "counterfeits",
}
_WHOLE_SITE = 300  # bytes of text
_MAX_JUDGED = 300  # links
_TRADE_IN_NAME = re.compile(
    r"(?P<gambling>[ck]a[sz]ino|kasyn|gacor|togel|slots?(?:\d|\b)|poker|bahis|1xbet|mostbet|\bbet\d|\dbet\b)"
    r"|(?P<pills>viagra|(?<![a-z])cialis|kamagra|(?<!s)pills\b|rx-?pharm)"
)


def trade_in_name(url: str) -> str:
    match = _TRADE_IN_NAME.search(host_of(url))
    return str(match.lastgroup) if match else ""


def _mentions(concepts: Concepts, trade: str) -> int:
    return len(concepts.spans(trade)) + len(concepts.spans(f"{trade}_topic"))


def trade_of(page: Page) -> str:
    """Names the trade that a whole page advertises. A page that only touches on one has none."""
    outline = page.outline
    concepts = Concepts("spam", outline.words)
    heads = Concepts("spam", Words(" ".join([outline.title, *outline.headings])))
    for trade in TRADES:
        terms = {*concepts.terms(trade), *concepts.terms(f"{trade}_topic")}
        # The topic of gambling is gambling, but a clinic or a pharmacy is no pill shop.
        names_goods = concepts.has(trade) or (trade == "gambling" and len(terms) >= 3)
        is_headed = _mentions(heads, trade) or trade_in_name(page.document.url) == trade
        is_dense = _mentions(concepts, trade) * 400 >= len(concepts.text)
        sells = concepts.has("jargon") or len(terms) + concepts.has("selling") >= 2
        if names_goods and is_headed and is_dense and sells:
            return trade
    return ""


def names_a_trade(title: Words) -> bool:
    concepts = Concepts("spam", title)
    return any(_mentions(concepts, trade) for trade in TRADES)


def touches_a_trade(outline: Outline, concepts: Concepts) -> bool:
    """Could the site itself be in one of the trades, as a casino or a pharmacy is?"""
    if names_a_trade(outline.title_words):
        return True
    return any(concepts.has(trade) and _mentions(concepts, trade) >= 3 for trade in TRADES)


def _says(link: Link) -> Words:
    """Gives a link's words. Those of its address count only if it is hidden, and outside a menu."""
    return Words(f"{link.text} {link.url}" if link.hidden and not link.is_folded else link.text)


def _advertises(link: Link, trade: str) -> bool:
    says = Concepts("spam", _says(link))
    if not says.has(trade):
        return False
    if link.is_folded:  # an honest site's menu or list of partners may well have a bookmaker
        return _is_blatant(link)
    if trade != "gambling" or (link.hidden and _is_on_purpose(link)) or says.has("selling"):
        return True
    # With other words, "casino" is part of a name, such as a concert hall's.
    terms = says.terms(trade)
    return link.text.lower() in terms or not all(term.startswith(("casin", "kasino")) for term in terms)


def _is_on_purpose(link: Link) -> bool:
    return link.hidden != NOT_SHOWN and not link.is_folded


def _is_blatant(link: Link) -> bool:
    says = Concepts("spam", Words(link.text))
    return says.has("jargon") or (says.has("pills") and says.has("selling"))


def _hidden_clue(links: list[Link], trade: str) -> Clue:
    is_on_purpose = any(map(_is_on_purpose, links))
    weight = 0.9 if len(links) >= 3 else 0.75 if is_on_purpose or len(links) == 2 else 0.6
    if len(links) < 3 and all(link.is_folded for link in links):
        weight = 0.4
    examples = ", ".join(f"{quoted(link.text)} to {quoted(link.url)}" for link in links[:3])
    amount = counted(len(links), "hidden link")
    return Clue(weight, f"It has {amount} ({links[0].hidden}) for {TRADES[trade]}, not its subject: {examples}.")


def link_clues(page: Page, concepts: Concepts) -> Iterator[Clue]:
    """Finds links for a trade of which the rest of the page says nothing."""
    trades = [trade for trade in TRADES if concepts.has(trade)]
    outline = page.outline
    if not trades or not outline.links:
        return
    sight = sight_of(page.tree, outline)
    shown = Concepts("spam", Words(" ".join(sight.shown)))
    title = Concepts("spam", outline.title_words)
    own = owner_of(host_of(page.document.url))
    terms = [term for trade in trades for term in concepts.terms(trade)[:30]]
    distinct = {(link.url, link.text): link for link in sight.links}.values()
    candidates = [link for link in distinct if any(map(_says(link).lower.__contains__, terms))][:_MAX_JUDGED]
    for trade in trades:
        # A long page may touch on anything. And a pharmacy may name a pill in a folded part only.
        if title.has(f"{trade}_topic") or _mentions(shown, trade) >= 2 + len(shown.text) // 3000:
            continue
        links = [link for link in candidates if _advertises(link, trade)]
        leaving = [link for link in links if host_of(link.url) and owner_of(host_of(link.url)) != own]
        # Links within the site count only when no menu would hide them so.
        hidden = [link for link in links if link.hidden and (link in leaving or _is_on_purpose(link))]
        if hidden and not title.has(trade):
            yield _hidden_clue(hidden, trade)
        elif len({host_of(link.url) for link in leaving}) >= 3:
            weight = 0.75 if sum(map(_is_blatant, leaving)) >= 3 else 0.45
            yield Clue(weight, f"It has {len(leaving)} links for {TRADES[trade]}, such as {quoted(leaving[0].text)}.")


def title_clues(outline: Outline) -> Iterator[Clue]:
    """Finds spam where search engines read it, on a page whose visitors see none."""
    if outline.text_size < _WHOLE_SITE:
        return
    written = f"{outline.title} {outline.meta.get('description', '')}"
    head = Concepts("spam", Words(written))
    for trade in ("gambling", "pills", "copies"):
        sells = head.has("jargon") or (trade == "pills" and any(head.together("pills selling", 20)))
        if head.has(trade) and sells and not _mentions(Concepts("spam", Words(outline.text)), trade):
            yield Clue(
                0.75, f"Its title or description sells {TRADES[trade]}, and its text does not: {quoted(written)}."
            )


def script_clues(page: Page, concepts: Concepts) -> Iterator[Clue]:
    """Finds a script that sends the visitors of a whole, ordinary page to gambling or pills."""
    outline = page.outline
    if outline.text_size < _WHOLE_SITE:
        return
    for target in script_targets("\n".join(outline.inline_scripts)):
        trade = trade_in_name(target)
        if trade and not _mentions(concepts, trade) and not trade_in_name(page.document.url):
            yield Clue(0.75, f"A script sends visitors to {quoted(target)}, though {TRADES[trade]} is not its subject.")
            return
