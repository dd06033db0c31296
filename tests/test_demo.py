import re
import signal
import sqlite3
from contextlib import closing

import pyarrow.parquet as pq
import pytest
import requests

from tests.support.servers import wait_until


@pytest.mark.unmigrated
@pytest.mark.same_on_postgresql
def test_the_demo_scans_and_serves_and_leaves_the_real_data_alone(installation):
    demo = installation.start("demo", "--port", 0)
    wait_until(lambda: "Password" in demo.out.read_text() or demo.poll() is not None, "the demo", 200)
    output = demo.out.read_text()
    assert all(word in output for word in ("parked", "bogus", "FLAGGED")), demo.err.read_text()
    address, name, password = re.search(r"Admin: +(\S+)\nUser: +(\S+)\nPassword: (\S+)", output).groups()
    with requests.Session() as browser:
        browser.trust_env = False
        browser.get(f"{address}login/")
        form = {"username": name, "password": password, "csrfmiddlewaretoken": browser.cookies["csrftoken"]}
        browser.post(f"{address}login/?next=/admin/", form)
        assert "paypal-account-verify.test" in browser.get(f"{address}scans/domain/?label=abuse.flagged:true").text
        assert "notaris-aan-zee.test" in browser.get(f"{address}schedules/crawl/").text
        assert browser.get(re.search(r"Public: +(\S+)", output)[1]).status_code == 200
    folder = re.search(r"A Parquet export is in (.+)", output)[1]
    assert "paypal-account-verify.test" in pq.read_table(f"{folder}/labels")["domain"].to_pylist()
    with closing(sqlite3.connect(installation.home / "demo/zonewatch.sqlite3")) as database:
        days = "SELECT domains FROM reports_snapshot JOIN reports_edition USING (day) ORDER BY day"
        trend = [count for (count,) in database.execute(days)]
    assert len(trend) == 4 and trend == sorted(set(trend)) and "staged" in output

    demo.send_signal(signal.SIGTERM)

    assert demo.wait(60) == 0
    assert "Traceback" not in demo.err.read_text()
    assert not (installation.home / "zonewatch.sqlite3").exists()
