"""Log formats. Whatever a crawled server said can neither start a record of its own nor steer a terminal."""

import json
import logging
from datetime import UTC, datetime

from scans.probes.text import clean

_LONGEST = 20_000


class Plain(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        lines = [f"{record.levelname} {record.name}: {record.getMessage()}"]
        if record.exc_info:
            lines += [f"    {line}" for line in self.formatException(record.exc_info).split("\n")]
        return "\n".join(clean(line, _LONGEST) for line in lines)


class Json(logging.Formatter):
    """One object a line, in ASCII."""

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "process": record.process,
            "message": clean(record.getMessage(), _LONGEST),
        }
        if record.exc_info:
            lines = self.formatException(record.exc_info).split("\n")
            entry["exception"] = "\n".join(clean(line, _LONGEST) for line in lines)
        return json.dumps(entry)
