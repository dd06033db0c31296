from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median

from classification.classifiers.content_type import ContentType
from classification.inputs import Page, Subject
from classification.lookalikes import decode_label
from classification.pages import shop_signs
from classification.pages.offers import Offers, has_contact_details, has_social_profile, made_up_number, offers_of
from classification.pages.outline import Outline, host_of
from classification.pages.words import phrases, unaccented
from classification.results import CouldNotTell, label
from classification.signals import AbusePolicy, Clue, Scored, abuse_signal, counted


@dataclass(frozen=True)
class FakeShop(Scored):
    fired: bool | None = label("abuse.fake_shop", "Fake shop")
    score: float | None = label("abuse.fake_shop_score", "Fake shop score", facet=False)
    reasons: Sequence[str] | None = label("abuse.fake_shop_reasons", "Fake shop reasons", quotes_page=True)


def _discount_clues(offers: Offers) -> Iterator[Clue]:
    steep = len(offers.discounts)
    if steep >= 4 and steep >= 0.5 * offers.count:
        typical = median(offers.discounts)
        weight = 0.6 if offers.shown and steep >= max(6, 0.75 * offers.count) and typical >= 0.5 else 0.4
        yield Clue(
            weight,
            f"{min(steep, offers.count)} of {offers.count} offers are steeply discounted, typically by {typical:.0%}.",
        )


def _text_clues(outline: Outline, says: dict[str, list[str]]) -> Iterator[Clue]:
    if "company" not in says and not has_contact_details(outline):
        yield Clue(
            0.15 if has_social_profile(outline) else 0.3,
            "The page shows no telephone number, company mail address or registration number.",
        )
    elif number := made_up_number(outline):
        yield Clue(0.2, f'A number in its contact details looks made up: "{number}".')
    if "closing" in says:
        yield Clue(0.3, f'It says that it is closing, as many fake shops do: "{says["closing"][0]}".')
    if "labels" in says and "bargain" in says:
        yield Clue(0.15, f'It offers often counterfeited goods ("{says["labels"][0]}") as "{says["bargain"][0]}".')


def _page_clues(page: Page, offers: Offers, says: dict[str, list[str]]) -> list[Clue]:
    discounts = list(_discount_clues(offers))
    signs = list(shop_signs.hard_signs(page.outline))
    if "company" not in says:
        signs += shop_signs.soft_signs(offers, page.document.url, is_steep=bool(discounts))
    learned = [Clue(shop_signs.weights()[name], reason) for name, reason in signs]
    return [*discounts, *learned, *_text_clues(page.outline, says)]


def _name_clues(page: Page, subject: Subject) -> Iterator[Clue]:
    registered = subject.registered_at
    cancelled = subject.cancelled_at
    if registered and cancelled and (subject.scanned_at - registered).days <= 730:
        gap = (registered - cancelled).days
        if 0 <= gap <= 90:  # long enough for the usual quarantine
            yield Clue(
                0.4, f"The name was registered again {counted(gap, 'day')} after its previous registration ended."
            )
    host = host_of(page.document.url)
    if host and not f".{host}".endswith(f".{subject.name}"):
        return  # a shop's second name, which redirects to it, need not match its goods
    name = decode_label(subject.name.partition(".")[0])
    # A template prints the whole domain name in its title and footer, which says nothing about the goods.
    text = unaccented(page.outline.words.lower.replace(subject.name, " ")).replace(" ", "").replace("-", "")
    letters = unaccented(name).replace("-", "")
    size = min(5, len(letters))
    if not any(letters[at : at + size] in text for at in range(len(letters) - size + 1)):
        yield Clue(0.2, f'Nothing on the page relates to the name "{name}".')


def shop_clues(page: Page, subject: Subject | None) -> list[Clue]:
    outline = page.outline
    says = phrases("shops", "text").find(outline.all_words)
    if "cart" not in says and "cart" not in outline.link_words.distinct and "%" not in outline.whole_text:
        return []
    offers = offers_of(outline)
    if offers.count < 4 or not ("cart" in says or len(offers.discounts) >= 4):
        return []
    return [*_page_clues(page, offers, says), *(_name_clues(page, subject) if subject else ())]


@abuse_signal(
    "fake_shop",
    version=3,
    threshold=0.7,
    rank_weight=55,
    deadline_days=3,
    usual_abuse="fake_shop",
    judges_page=True,
    origin_clue=Clue(1, "The whole site looks like a fake shop."),
)
def classify(page: Page, kind: ContentType, subject: Subject | None, policy: AbusePolicy) -> FakeShop:
    """Is the main page a shop that will not deliver, or will deliver fakes?

    Of a page with priced offers it weighs discounts throughout, a story of closing down, missing or made-up contact
    details, goods unrelated to the name, and a name registered again just after it expired. No one of these is
    enough, but the files of a known kit are.
    It is false only if the page was read whole.
    """
    result = FakeShop.weigh(shop_clues(page, subject) if kind.type == "content" else [], policy.threshold("fake_shop"))
    if page.why_unread and not result.fired:
        raise CouldNotTell(page.why_unread)
    return result
