import pytest

from tests.support.servers import wait_until

UPLOAD = """
import io
from scans.importers.uploads import submit
from scans.tasks.imports import start
start(submit(io.BytesIO(b"a.test"), "names", "admin"))
"""


@pytest.mark.full
def test_a_worker_that_shares_no_home_runs_an_upload(cluster, tmp_path):
    store = tmp_path / "shared"
    cluster.env["ZONEWATCH_CONTENT_STORE"] = str(store)
    assert cluster.run("import", "-", input="b.test\n").stdout == "1 name: 1 added\n"
    cluster.run("shell", "-c", UPLOAD)
    assert len(list(store.glob("imports/*"))) == 1
    cluster.start("worker", "--queues", "control", env={"ZONEWATCH_HOME": str(tmp_path / "elsewhere")})
    wait_until(lambda: not list(store.glob("imports/*")), "the upload to be removed")
    assert cluster.run("domains").stdout == "a.test\nb.test\n"
