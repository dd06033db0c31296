from dataclasses import dataclass

from classification.inputs import Page
from classification.pages.language import language_of
from classification.registry import classifier
from classification.results import label
from classification.web_evidence import require_own_body


@dataclass(frozen=True)
class Language:
    language: str | None = label("content.language", "Language")


@classifier("content_language", version=2)
def classify(page: Page) -> Language:
    """Which language is the main page written in (ISO 639-1)?

    Its longest pieces of text decide. Templates often declare the wrong language, so the `lang` attribute counts
    only for very short text, and between close siblings such as Malay and Indonesian.
    """
    require_own_body(page)
    return Language(language_of(page.outline, page.document.header("content-language")))
