"""The coloured badges that show a state in lists and on pages."""

from dataclasses import dataclass

from django.utils.html import format_html
from django.utils.safestring import SafeString


@dataclass(frozen=True, slots=True)
class Badge:
    text: str
    tone: str = ""  # "good", "warning" or "error"; empty is neutral

    def html(self) -> SafeString:
        return format_html('<span class="badge {}">{}</span>', self.tone, self.text)
