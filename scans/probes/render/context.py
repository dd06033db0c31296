"""What the render probe needs beyond the common context."""

from dataclasses import dataclass

from scans.probes.contract import ProbeContext


@dataclass(frozen=True)
class RenderContext(ProbeContext):
    chromium: str = ""  # the setting: a program, "off", or empty to search the PATH
