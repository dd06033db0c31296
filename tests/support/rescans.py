"""Varies a scan's JSON as real servers do from one scan to the next, while nothing about the domain changes."""

import base64
import hashlib
import re
from email.utils import formatdate

_RESIGNED_EVERY = 14 * 86400
_RENEWED_EVERY = 60 * 86400


class Rescan:
    def __init__(self, at, rng, phase=0):
        """`phase` is in seconds, and keeps domains from renewing their certificates all at once."""
        self.clock = at.timestamp()
        self.rng = rng
        self.signing = int(self.clock + phase) // _RESIGNED_EVERY
        self.renewal = int(self.clock + phase) // _RENEWED_EVERY

    def vary(self, value, key=""):
        if isinstance(value, dict):
            return {name: self.vary(each, name) for name, each in value.items()}
        if key == "headers":
            return self._headers(value)
        if isinstance(value, list):
            items = [self.vary(each, key) for each in value]
            return self.rng.sample(items, len(items)) if key == "values" else items
        return self._scalar(value, key) if value else value

    def _scalar(self, value, key):
        match key:
            case "at":
                self.clock += self.rng.uniform(20, 22)
                return round(self.clock, 3) if value == round(value, 3) else self.clock
            case "seconds":
                return round(self.rng.uniform(0.02, 0.9), 3)
            case "ttl":
                return self.rng.randint(1, 3600)
            case "signatures":
                head = re.sub(r"\b\d{14}\b", f"2030{self.signing:010}", value.rpartition(" ")[0])
                return f"{head} {base64.b64encode(hashlib.sha512(f'{value}{self.signing}'.encode()).digest()).decode()}"
            case "banner":
                return f"{value.partition(';')[0]} {self.rng.randbytes(6).hex()}; {formatdate(self.clock)}"
            case "chain" | "certificate_sha256" | "certificate_sha512" | "key_sha256" | "key_sha512":
                return hashlib.sha512(f"{value}{self.renewal}".encode()).hexdigest()[: len(value)]
            case "not_before" | "not_after" | "tls.expires":
                return f"{2000 + self.renewal % 90}{value[4:]}"
        return value

    def _headers(self, headers):
        date = formatdate(self.clock + self.rng.random(), usegmt=True)
        varied = [[name, date if name == "Date" else value] for name, value in headers]
        if ["Content-Type", "text/html"] in headers and any(name == "ETag" for name, _ in headers):  # a page
            varied.append(["Set-Cookie", f"session={self.rng.randbytes(16).hex()}; Path=/; HttpOnly"])
        return varied
