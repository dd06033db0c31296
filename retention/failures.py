"""One store's failure must not keep data in the others."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from retention.scrub import LogInUse

log = logging.getLogger(__name__)


class Failures(list[str]):
    @contextmanager
    def noting(self, step: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            log.error("%s failed: %s", step, error, exc_info=not isinstance(error, (OSError, LogInUse)))
            # These notes are kept for good, and an exception's own text may quote a row.
            cause = str(error) if isinstance(error, LogInUse) else getattr(error, "strerror", None)
            self.append(f"{step}: {cause or type(error).__name__}")

    def __str__(self) -> str:
        return "; ".join(self)
