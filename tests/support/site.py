"""A real `serve` process, and an admin's session with it."""

import re

import requests
from lxml import html

from tests.support.servers import wait_until

PASSWORD = "a long enough password"


class Site:
    def __init__(self, installation):
        installation.env["DJANGO_SUPERUSER_PASSWORD"] = PASSWORD
        installation.run("createsuperuser", "--noinput", "--username", "admin", "--email", "admin@registry.test")
        self.process = installation.start("serve", "--port", "0")
        wait_until(lambda: "Serving on" in self.process.out.read_text(), "serve")
        self.url = re.search(r"http://\S+(?=/)", self.process.out.read_text())[0]
        self.session = requests.Session()
        self.session.trust_env = False

    def get(self, path, **options):
        return self.session.get(self.url + path, allow_redirects=False, timeout=60, **options)

    def submit(self, path, changes, **options):
        """Fills in the page's last form. A redirect is what success looks like."""
        page = self.get(path, **options)
        fields = dict(html.fromstring(page.text).forms[-1].form_values()) | changes
        cookies = page.cookies.get_dict()  # those marked Secure too, as a proxy would pass them on
        return self.session.post(self.url + path, fields, cookies=cookies, allow_redirects=False, timeout=60, **options)

    def log_in(self, **options):
        return self.submit("/admin/login/", {"username": "admin", "password": PASSWORD}, **options)
