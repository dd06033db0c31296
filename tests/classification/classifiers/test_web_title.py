import pytest

from classification.classifiers.web_title import classify
from classification.inputs import Page
from classification.registry import label_specs
from scans.probes.contract import Document


@pytest.mark.parametrize(
    ("body", "title"),
    [
        (b"<title>\n Caf\xe9  &lt;b&gt; </title>", "Café <b>"),
        (b"<html><body><svg><title>Icon</title></svg>", None),
        (b"", None),
    ],
)
def test_title(body, title):
    assert classify(Page(Document("http://a.test/", 200, (), body))).title == title


def test_a_title_is_kept_no_longer_than_content():
    assert label_specs()["web.title"].quotes_page
