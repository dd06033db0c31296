import random

import pytest

from classification.datafiles import rules
from classification.pages.concepts import Concepts
from classification.pages.words import Words, entries

FILES = ("scams", "spam", "mentions", "page_types")


@pytest.mark.parametrize("file", FILES)
def test_each_entry_of_a_data_file_finds_itself(file):
    for name, listing in rules(file)["concepts"].items():
        lost = [entry for entry in entries(listing) if not Concepts(file, Words(entry.replace("*", ""))).has(name)]
        assert not lost, name


def test_stems_take_endings_but_words_are_whole():
    def terms(text):
        return Concepts("spam", Words(text)).terms("pills")

    assert terms("Sildenafilo, CIALIS; 激安viagra通販") == ["sildenafilo", "cialis", "viagra"]
    assert terms("specialist cialisx") == []


def test_concepts_count_together_only_within_reach():
    def passages(text):
        concepts = Concepts("scams", Words(text))
        return [concepts.quote(span) for span in concepts.together("guaranteed profit", 18)]

    assert passages("Your profit is guaranteed. Really.") == ['"profit is guaranteed"']
    assert passages("Guaranteed fresh bread from our own oven, and no profit") == []


@pytest.mark.parametrize("written", ["𝐏𝐚𝐲𝐏𝐚𝐥", "ＰａｙＰａｌ", "ⓟⓐⓨⓟⓐⓛ", "ᴘᴀʏᴘᴀʟ", "Pаypаl", "Pay\u200dPal"])
def test_disguised_letters_are_read_as_plain_ones(written):
    assert Words(f"{written} сорт").sequence == ["paypal", "сорт"]


def test_spans_lie_within_any_text():
    rng = random.Random(1)
    parts = ["casino", "İ", "ß", "カジノ", "𝐜", " ", "-", "\u200b", "é", "e\u0301", "казино", "\ud800", "_"]
    for _ in range(300):
        concepts = Concepts("spam", Words("".join(rng.choices(parts, k=12))))
        assert all(0 <= start < end <= len(concepts.text) for start, end in concepts.spans("gambling"))
        assert all(term.startswith(("casino", "カジノ", "казино")) for term in concepts.terms("gambling"))
