"""Recognises investment, prize, wallet and support scams by the claims that they make.

Each kind needs one claim that honest sites hardly make, and others to back it up. A claim that the page only quotes
or warns of does not count.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from classification.pages.concepts import Concepts, Span
from classification.pages.mentions import Mentions
from classification.pages.outline import Outline
from classification.pages.words import Words
from classification.signals import Clue, combine

_MANY_LINKS = 80  # a newspaper or a portal has every phrase somewhere
_ONE_SENTENCE = 35  # a claim with no more reach than this must be made in one sentence
_MAX_FIELDS = 40
_UNDOES = 20  # characters between a claim and a word that undoes it
_ADDS_UP = 1500  # characters between a claim and those that back it up, on such a site


class Claim(NamedTuple):
    weight: float
    says: str
    ways: tuple[str, ...]  # each names concepts of data/scams.toml that must stand together
    reach: int = 45
    unless: str = ""  # a concept that undoes it

    def passages(self, concepts: Concepts) -> Iterator[Span]:
        for way in self.ways:
            for span in concepts.together(way, self.reach):
                if not (self.unless and concepts.near(span, self.unless, _UNDOES)):
                    yield span

    def statements(self, concepts: Concepts) -> Iterator[Span]:
        """Leaves out questions and suppositions, such as "Is your computer infected?"."""
        for span in self.passages(concepts):
            if self.reach <= _ONE_SENTENCE and ". " in concepts.text[span.start : span.end]:
                continue
            rest_of_sentence = concepts.text[span.end : span.end + 40].partition(".")[0].partition("!")[0]
            word = concepts.near(Span(span.start, span.start), "supposing", 15)
            if "?" not in concepts.text[span.start : span.end] + rest_of_sentence and not (word and word < span):
                yield span


class Scam(NamedTuple):
    name: str
    topic: str  # the concept without which there is no need to look further
    central: tuple[Claim, ...]
    backing: tuple[Claim, ...]


INVESTMENT = Scam(
    "an investment scam",
    "investing",
    central=(
        Claim(0.5, "It promises a return by the day or week", ("daily percent",), 20, unless="movement"),
        Claim(0.45, "It promises an income", ("earn daily money", "daily profit money"), 35),
        Claim(0.35, "It promises a monthly income", ("earn monthly money", "monthly profit money"), 30),
        Claim(0.4, "It guarantees a profit", ("guaranteed profit", "guaranteed no_risk"), 18, unless="negation"),
        Claim(0.55, "It promises to double the visitor's money", ("your_money doubled",), 20),
    ),
    backing=(
        Claim(0.3, "It denies any risk", ("no_risk",), unless="negation"),
        Claim(0.35, "It boasts as such schemes do", ("scheme",)),
        Claim(0.35, "It pays for bringing in others", ("referral",)),
        Claim(0.25, "It says that places are running out", ("scarce", "places only_left"), 18),
        Claim(0.2, "It asks for a small first deposit", ("stake money",), 25),
        Claim(0.2, "It says that a program does the trading", ("robot investing",), 35),
        Claim(0.2, "It promises wealth without work", ("riches",)),
    ),
)
PRIZE = Scam(
    "a prize scam",
    "prize",
    central=(
        Claim(
            0.5,
            "It tells any visitor that they have won",
            ("you_won prize", "you_won money", "won you_have prize", "congratulations prize survey claim"),
            110,
            unless="percent",  # a shop's discount
        ),
    ),
    backing=(
        Claim(0.2, "It congratulates the visitor", ("congratulations prize",), 200),
        Claim(0.2, "It has the visitor claim the prize", ("claim prize",), 120),
        Claim(0.35, "It asks for a fee", ("fee pay money",), 60),
        Claim(0.25, "It hurries the visitor", ("hurry prize",), 250),
        Claim(0.25, "It has the visitor answer questions or pass it on", ("survey prize",), 250),
    ),
)
GENERATOR = Scam(
    "a prize scam",
    "game_money",
    central=(Claim(0.6, "It offers to make a game's money or gift cards", ("game_money generator",), 30),),
    backing=(Claim(0.35, "It has the visitor claim them", ("game_money claim", "game_money enter"), 200),),
)
_ASKS_FOR_PHRASE = Claim(0.55, "It asks for a wallet's secret phrase", ("secret_phrase enter",), 40)
WALLET = Scam(
    "a wallet scam",
    "coin",
    central=(
        Claim(0.6, "It promises to send coins back", ("doubled send coin money", "back send coin money"), 70),
        _ASKS_FOR_PHRASE,
        Claim(0.6, "It gives coins to whoever connects a wallet", ("airdrop claim wallet connect",), 200),
        Claim(0.5, "It offers to repair or validate a wallet", ("wallet repair connect",), 40),
        Claim(0.55, "It says that coins are waiting, but not for long", ("payout coin hurry",), 250),
    ),
    backing=(
        Claim(0.3, "It calls itself a giveaway", ("airdrop coin",), 60),
        Claim(0.3, "It says that a wallet must be validated", ("repair wallet",), 12),
        Claim(0.3, "It lists faults of wallets", ("wallet_trouble",)),
        Claim(0.25, "It hurries or threatens the visitor", ("hurry coin", "threatened wallet"), 200),
        Claim(0.25, "It shows a balance to collect", ("payout money",), 30),
    ),
)
SUPPORT = Scam(
    "a support scam",
    "device",
    central=(
        Claim(0.45, "It says that the visitor's device is locked or infected", ("has_been_locked device",), 60),
        Claim(0.45, "It says that it has found malware on the device", ("detected malware device",), 25),
    ),
    backing=(
        Claim(0.35, "It gives a number to call in a vendor's name", ("call vendor phone",), 80),
        Claim(0.35, "It tells the visitor not to close or restart", ("shut_down do_not",), 25),
        Claim(0.3, "It shows a security alert", ("alert malware", "alert vendor"), 150),
        Claim(0.15, "It names malware", ("malware has_been_locked",), 150),
        Claim(0.35, "It urges a renewal or a clean-up", ("renew malware",), 200),
    ),
)
SCAMS = (INVESTMENT, PRIZE, GENERATOR, WALLET, SUPPORT)


class _Reader:
    def __init__(self, outline: Outline, concepts: Concepts) -> None:
        self._concepts = concepts
        self._mentions = Mentions(outline)
        self._is_large = len(outline.links) >= _MANY_LINKS

    def _made(self, claim: Claim, passages: Iterable[Span]) -> list[tuple[Clue, Span]]:
        span = self._mentions.first_own(passages)
        return [(Clue(claim.weight, f"{claim.says}: {self._concepts.quote(span)}."), span)] if span else []

    def clues(self, scam: Scam) -> list[Clue]:
        if not self._concepts.has(scam.topic):
            return []
        made = []
        for claim in scam.central:
            made += self._made(claim, claim.statements(self._concepts))
        if not made:
            return []
        centre = made[0][1].start
        for claim in scam.backing:
            passages = claim.passages(self._concepts)
            made += self._made(claim, (s for s in passages if not self._is_large or abs(s.start - centre) < _ADDS_UP))
        share, doubt = self._doubt(scam)
        clues = [Clue(clue.weight * share, clue.reason) for clue, _ in made]
        return [*clues, Clue(0, doubt or f"These are the claims of {scam.name}.")]

    def _is_sober(self) -> bool:
        """Is it an offer like a bank's or a solar installer's, with nothing by the day?"""
        concepts = self._concepts
        if any(concepts.together("daily percent", 25)) or any(concepts.together("daily money", 35)):
            return False
        return any(concepts.together("yearly percent", 25)) or not concepts.has("speculation")

    def _doubt(self, scam: Scam) -> tuple[float, str]:
        """Gives the share of their weight that the claims keep on this page, and why."""
        if self._mentions.is_about_abuse:
            return 0.4, "The page writes about fraud, which lowers the score."
        if scam is INVESTMENT and self._concepts.has("risk_notice"):
            return 0.7, "The page has a risk notice or names a deposit guarantee, which lowers the score."
        if scam is INVESTMENT and self._is_sober():
            return 0.7, "The page promises nothing by the day, and may be an ordinary offer, which lowers the score."
        if self._is_large:
            return 0.7, "The page is part of a large site, which lowers the score."
        return 1, ""


def _phrase_field_clues(outline: Outline, concepts: Concepts) -> list[Clue]:
    """Finds a field right after the request for a wallet's secret phrase. A maker's manual has no such field."""
    if not concepts.has("secret_phrase") or not (concepts.has("wallet") or concepts.has("wallet_brand")):
        return []
    for field in outline.visible_fields[:_MAX_FIELDS]:
        label = Concepts("scams", Words(outline.pieces[field.place - 1] if field.place else ""))
        span = next(_ASKS_FOR_PHRASE.statements(label), None)
        is_denied = label.has("negation") or label.has("do_not")
        if span and field.kind != "email" and not is_denied and not Mentions(outline).is_about_abuse:
            return [Clue(0.75, f"It has a field for a wallet's secret phrase: {label.quote(span)}.")]
    return []


def scam_clues(outline: Outline, concepts: Concepts) -> list[Clue]:
    """Gives the clues for the kind of scam that the page is most like."""
    reader = _Reader(outline, concepts)
    return max(*(reader.clues(scam) for scam in SCAMS), _phrase_field_clues(outline, concepts), key=combine)
