import pytest

from tests.classification.classifiers.sample_pages import BAKERY, labels, page, results


@pytest.mark.parametrize(
    ("html", "kind"),
    [
        (BAKERY, "business"),
        ("<title>Thee webshop</title><p>Op voorraad. Gratis verzending.</p><a href=/cart>Winkelwagen</a>", "ecommerce"),
        ("<title>Obec Lhota</title><p>Obecní úřad</p><a href=/d>Úřední deska</a>", "government"),
        ("<title>Basisschool De Linde</title><p>Onze leerlingen en de schoolgids</p>", "education"),
        ("<title>Anna</title><h1>Über mich</h1><p>Mein Name ist Anna. Meine Hobbys: Wandern.</p>", "personal"),
        ("<title>Angler</title><p>Powered by phpBB</p>", "forum"),
        ("<title>Reisblog</title><p>Geplaatst op 3 mei. Recente berichten. Oudere berichten.</p>", "blog"),
        ("<title>Dagblad</title><p>Laatste nieuws: binnenland, buitenland, politiek</p>", "news"),
        ("<title>Tennis</title><p>De banen zijn weer open.</p>", "other"),
    ],
)
def test_small_sites_by_their_words(html, kind):
    assert labels(page(html))["content.site_type"] == kind


def test_a_reserved_suffix_decides_and_a_name_like_it_does_not():
    assert labels(page(BAKERY, url="https://www.york.gov.uk/"))["content.site_type"] == "government"
    assert labels(page(BAKERY, url="https://gov.shop.nl/"))["content.site_type"] == "business"


def test_only_content_has_a_site_type():
    assert results(page("<p>This domain is for sale</p>"))["content_site_type"].status == "absent"
    assert results(page("<title>Just a moment...</title>"))["content_site_type"].status == "skipped"
