from io import BytesIO

from abuse.models import DroppedEntry, WaitingReport
from retention.erasure import erase
from scans.importers.importing import new_import, run_import
from scans.models import BadRow, Domain


def test_an_erasure_takes_only_the_rows_that_name_the_domain(admin_client, content_store):
    rows = ["shop.test", "myshop.test", "http://shop.test/a", "http://myshop.test/a"]
    run_import(new_import("names", "admin"), BytesIO("\n".join(rows).encode()))
    entries = [*rows, "http://shop.test:x/", *(f"x{number}.example" for number in range(101))]
    admin_client.post("/admin/abuse/report/add/", {"text": "\n".join(entries)})
    erase(Domain.objects.get(name="shop.test"), "admin")
    assert BadRow.objects.get().line == 4
    assert set(WaitingReport.objects.values_list("name", flat=True)) == {"myshop.test"}
    assert DroppedEntry.objects.count() == 101
