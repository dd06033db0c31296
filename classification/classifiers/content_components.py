from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from classification.classifiers.content_software import SiteSoftware
from classification.inputs import Page
from classification.pages.extensions import extensions
from classification.pages.libraries import libraries
from classification.registry import classifier
from classification.results import label


@dataclass(frozen=True)
class Components:
    plugins: Sequence[str] | None = label("content.plugins", "Plug-ins", many=True)
    plugins_version: Mapping[str, str] | None = label("content.plugins_version", "Plug-in versions", facet=False)
    themes: Sequence[str] | None = label("content.themes", "Themes", many=True)
    themes_version: Mapping[str, str] | None = label("content.themes_version", "Theme versions", facet=False)
    libraries: Sequence[str] | None = label("content.libraries", "Script libraries", many=True)
    libraries_version: Mapping[str, str] | None = label(
        "content.libraries_version", "Script library versions", facet=False
    )


def _labels(found: Mapping[str, str | None]) -> tuple[list[str] | None, dict[str, str] | None]:
    versions = {name: version for name, version in sorted(found.items()) if version}
    return sorted(found) or None, versions or None


@classifier("content_components", version=1)
def classify(page: Page, software: SiteSoftware) -> Components:
    """Which plug-ins, themes and script libraries does the main page load, and which versions?

    A plug-in or theme is named after its folder, and only the site's own files count. A version is left out if it is
    WordPress's own, that of a bundled library, or a number that only gets past caches.
    """
    found = extensions(page, software.cms, software.cms_version)
    plugins = {each.name: version for each, version in found.items() if each.kind == "plugins"}
    themes = {each.name: version for each, version in found.items() if each.kind == "themes"}
    return Components(*_labels(plugins), *_labels(themes), *_labels(libraries(page.outline, software.cms_version)))
