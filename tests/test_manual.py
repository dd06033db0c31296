import io
import re

from django.core.management import call_command

from tests.support.installation import ROOT


def test_the_list_of_labels_is_current():
    call_command("reference", stdout=(generated := io.StringIO()))
    assert (ROOT / "docs/labels.md").read_text() == generated.getvalue(), "run: zonewatch reference > docs/labels.md"


def test_every_link_leads_somewhere_and_every_page_is_linked_from_the_readme():
    def links(page):
        targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
        return {(page.parent / target).resolve() for target in targets}

    pages = set((ROOT / "docs").resolve().rglob("*.md"))
    assert pages - links(ROOT / "README.md") == set()
    assert [link for page in (*pages, ROOT / "README.md") for link in links(page) if not link.exists()] == []
