import re
import signal

import requests

from tests.support.servers import wait_until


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

    demo.send_signal(signal.SIGTERM)

    assert demo.wait(60) == 0
    assert "Traceback" not in demo.err.read_text()
    assert not (installation.home / "zonewatch.sqlite3").exists()
