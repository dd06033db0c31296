import random
import string

import pytest

from tests.classification.classifiers.sample_pages import labels, subject


@pytest.mark.parametrize(
    "name",
    ["xkqzjvbwpfhd.test", "qwhgfkdjzmxpt.test", "a8f3c9d1e7b24f60.test", "qyxuvojehazyq.test", "oeuwkqiagysm.test"],
)
def test_random_spelling_fires_only_with_a_second_sign(name):
    alone = labels(subject(name, age=3000))
    assert alone["abuse.generated_name"] is False and alone["abuse.generated_name_reasons"]
    assert labels(subject(name, age=2))["abuse.generated_name"] is True


@pytest.mark.parametrize(
    "name",
    ["schildersbedrijf.test", "szczebrzeszyn.test", "zmrzlinarstvi.test", "kvkzh.test", "xn--hkyrky-ptac70bc.test"],
)
def test_words_abbreviations_and_international_names_do_not(name):
    assert labels(subject(name, age=2))["abuse.generated_name"] is False


@pytest.mark.parametrize(
    "word",
    [
        *("keuzevrijheid", "mijnafspraak", "jaatmekaitlusjaam", "ctvrtletnik", "przeprowadzki24", "hyvinvointikeskus"),
        *(
            "cwmniyswiriant",
            "eglwyswrw",
            "gyogyszertar",
            "b2b4you",
            "kpmg-zwolle-2024",
            "123456789012",
            "a",
            "zzzzzzzzzz",
        ),
    ],
)
def test_new_names_in_other_languages_and_with_digits_do_not(word):
    assert labels(subject(f"{word}.test", age=0))["abuse.generated_name"] is False


def test_most_random_names_are_found():
    chance = random.Random(1)
    names = ["".join(chance.choices(string.ascii_lowercase, k=chance.randint(10, 20))) for _ in range(200)]
    assert sum(labels(subject(f"{name}.test", age=0))["abuse.generated_name"] for name in names) >= 190
