import pytest
from django.utils import timezone

from scans import revisits, warc
from scans.probes.contract import Document
from tests.retention.store import domain
from tests.support.inline_worker import discard_messages


@pytest.fixture
def store_page(db, content_store):
    """Puts a page in the content store, as a scan of the named domain would."""
    discard_messages()

    def store(name, body, content_type="text/html", url=None, at=None):
        owner = domain(name)
        fetched_at = (at or timezone.now()).timestamp()
        headers = (("Content-Type", content_type),)
        document = Document(url or f"https://{name}/", 200, headers, body.encode(), "", fetched_at)
        fetched = [warc.DomainDocument(owner.pk, name, document)]
        revisits.index(revisits.write(fetched), fetched)
        return owner

    return store
