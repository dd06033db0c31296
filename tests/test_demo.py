import re
import signal
import sqlite3
from contextlib import closing

import pyarrow.parquet as pq
import pytest
import requests

from tests.support.servers import wait_until

CASES = """SELECT d.name, c.state, c.outcome, (SELECT count(*) FROM abuse_notice WHERE case_id = c.id), r.state
    FROM abuse_case c JOIN scans_domain d ON d.id = c.domain_id LEFT JOIN abuse_registryrequest r ON r.case_id = c.id
    ORDER BY d.name"""


@pytest.mark.unmigrated
@pytest.mark.same_on_postgresql
def test_the_demo_scans_and_serves_and_leaves_the_real_data_alone(installation):
    installation.env.pop("ZONEWATCH_CHROMIUM", None)
    installation.env["PATH"] = str(installation.folder)  # so that there is no Chromium
    demo = installation.start("demo", "--port", 0)
    wait_until(lambda: "Ctrl-C ends" in demo.out.read_text() or demo.poll() is not None, "the demo", 200)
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
        assert "Reminder: abuse of st-annes-choir[.]test" in browser.get(f"{address}abuse/notice/").text
        assert "Hello," in browser.get(f"{address}abuse/notice/1/change/").text
        front_page = browser.get(address).text
        assert "1 suspension or release to approve" in front_page and "1 message needs attention" in front_page
        assert "The outlet template" in browser.get(f"{address}abuse/standingrule/").text
        assert browser.get(re.search(r"Public: +(\S+)", output)[1]).status_code == 200
        site, form["username"], form["password"] = re.search(
            r"at (\S+), for the user (\S+) with (\S+)", output
        ).groups()
        form["csrfmiddlewaretoken"] = browser.cookies["csrftoken"]
        scorecard = browser.post(f"{address}login/", form)
        assert scorecard.url == site and "Alder Names" in scorecard.text and "<polyline" in scorecard.text
    folder = re.search(r"A Parquet export is in (.+)", output)[1]
    assert "paypal-account-verify.test" in pq.read_table(f"{folder}/labels")["domain"].to_pylist()
    with closing(sqlite3.connect(installation.home / "demo/zonewatch.sqlite3")) as database:
        days = "SELECT domains FROM reports_snapshot JOIN reports_edition USING (day) ORDER BY day"
        trend = [count for (count,) in database.execute(days)]
        cases = database.execute(CASES).fetchall()
    assert cases == [
        ("dorpsfeest-veldermeer.test", "confirmed", "", 4, "proposed"),
        ("notaris-aan-zee.test", "open", "", 0, None),
        ("paypal-account-verify.test", "open", "", 0, None),
        ("physio-lindenhof.test", "mitigated", "suspended", 4, "done"),
        ("riverside-florist.test", "confirmed", "", 2, None),
        ("sneaker-outlet-sale.test", "open", "", 0, None),
        ("st-annes-choir.test", "confirmed", "", 4, None),
        ("stale-bakes.test", "dismissed", "dismissed", 0, None),
        ("village-chess-club.test", "mitigated", "removed", 2, None),
    ]
    assert len(trend) == 4 and trend == sorted(set(trend)) and "staged" in output

    demo.send_signal(signal.SIGTERM)

    assert demo.wait(60) == 0
    assert "Traceback" not in demo.err.read_text()
    assert not (installation.home / "zonewatch.sqlite3").exists()
