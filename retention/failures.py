"""Collects the failures of a purge or an erasure, so that one store's failure does not keep data in the others."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from retention.holding import Absent
from retention.scrub import LogInUse

log = logging.getLogger(__name__)


class Failures(list[str]):
    def __init__(self) -> None:
        super().__init__()
        self.absent: list[str] = []  # these fail neither a purge nor an erasure

    @property
    def warning(self) -> str:
        return "; ".join(dict.fromkeys(self.absent))

    @contextmanager
    def catching(self, step: str) -> Iterator[None]:
        """Notes an exception under this step's name, and carries on after the block."""
        try:
            yield
        except Absent as error:
            self.absent.append(str(error))
        except Exception as error:
            log.error("%s failed: %s", step, error, exc_info=not isinstance(error, (OSError, LogInUse)))
            # These notes are kept for good, and an exception's own text may quote a row.
            cause = str(error) if isinstance(error, LogInUse) else getattr(error, "strerror", None)
            self.append(f"{step}: {cause or type(error).__name__}")

    def __str__(self) -> str:
        return "; ".join(self)
