import pytest

from classification.classifiers import content_components, content_software
from classification.inputs import Page
from scans.probes.contract import Document

WORDPRESS = '<meta name="generator" content="WordPress 6.4.2">'
PLUGIN = "/wp-content/plugins"


def components(*urls, head=WORDPRESS):
    tags = [f'<link rel="stylesheet" href="{u}">' if ".css" in u else f'<script src="{u}"></script>' for u in urls]
    body = f'<html><head>{head}<link rel="stylesheet" href="/a.css">{"".join(tags)}</head><body>Flowers</body></html>'
    page = Page(Document(url="https://florist.test/", status=200, headers=(), body=body.encode()))
    return content_components.classify(page, content_software.classify(page))


@pytest.mark.parametrize(
    ("files", "version"),
    [
        (["a.js?ver=5.8.4"], "5.8.4"),
        (["a.js?ver=6.4.2"], None),
        (["a.js?ver=1699999999", "b.js?ver=2023.10.1", "c.js?ver=7", "d.js?ver=1.2.1699999999"], None),
        (["a.js?ver=6.4.2", "lib/b.js?ver=1.0.2", "jquery.form.js?ver=3.51", "c.css?x=1&amp;ver=5.8"], "5.8"),
        (["a.js?ver=1.0", "b.js?ver=2.0"], None),
    ],
)
def test_a_plugins_version(files, version):
    found = components(*(f"{PLUGIN}/forms/{each}" for each in files))
    assert (found.plugins, found.plugins_version) == (["forms"], version and {"forms": version})


def test_a_hidden_version_of_wordpress_is_not_a_plugins():
    assert not components(f"{PLUGIN}/a/a.js?ver=6.4.2", f"{PLUGIN}/b/b.js?ver=6.4.2", head="").plugins_version
    assert not components(f"{PLUGIN}/a/a.js?ver=6.4.2", "/wp-includes/css/d.css?ver=6.4.2", head="").plugins_version


def test_only_the_sites_own_files_count():
    found = components(
        f"https://other.test{PLUGIN}/widget/a.js?ver=1.0",
        f"/proxy.js?from=https://other.test{PLUGIN}/quoted/a.js",
        f"{PLUGIN}/%3Cb%3E/a.js",
        "https://cdn.florist.test/wp-content/themes/Astra/style.css?ver=4.5.2",
    )
    assert (found.plugins, found.themes_version) == (None, {"astra": "4.5.2"})


def test_a_stated_version_is_believed():
    head = f'{WORDPRESS}<meta name="generator" content="Elementor 3.18.0; features: x">'
    assert components(f"{PLUGIN}/elementor/a.js?ver=1.0", head=head).plugins_version == {"elementor": "3.18.0"}


def test_another_cms():
    head = '<meta name="generator" content="Drupal 10">'
    found = components("/modules/contrib/webform/a.js?v=10.1.2", "/themes/custom/rose/a.css", head=head)
    assert (found.plugins, found.plugins_version, found.themes) == (["webform"], None, ["rose"])


@pytest.mark.parametrize(
    ("url", "name", "version"),
    [
        ("https://code.jquery.com/jquery-3.6.0.slim.min.js", "jquery", "3.6.0"),
        ("//ajax.googleapis.com/ajax/libs/jquery/1.12.4/jquery.min.js", "jquery", "1.12.4"),
        ("//ajax.googleapis.com/ajax/libs/jquery/1.8/jquery.min.js", "jquery", None),
        ("https://cdn.jsdelivr.net/npm/bootstrap@5.3.2/dist/js/bootstrap.bundle.min.js", "bootstrap", "5.3.2"),
        ("/wp-includes/js/jquery/jquery-migrate.min.js?ver=3.4.1", "jquery-migrate", "3.4.1"),
        ("/wp-includes/js/jquery/jquery.js?ver=6.4.2", "jquery", None),
        ("/wp-content/themes/rose/bootstrap.js?ver=1.0.0", "bootstrap", None),
        ("/js/jquery.cookie-1.4.1.js", None, None),
    ],
)
def test_libraries(url, name, version):
    found = components(url)
    assert (found.libraries, found.libraries_version) == (name and [name], version and {name: version})
