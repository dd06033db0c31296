import pytest

from tests.classification.classifiers.sample_pages import labels, subject


@pytest.mark.parametrize("name", ["xkqzjvbwpfhd.test", "qwhgfkdjzmxpt.test", "a8f3c9d1e7b24f60.test"])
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
