"""A service's log on standard error, as text or as one JSON object a line, with no secrets."""

import json
import logging
import os
from datetime import UTC, datetime

from deeprel.environment import DATABASE_VARIABLE, SECRET_VARIABLES, without_password

# Hiding a shorter one would garble every line, and protect nothing.
_LEAST_SECRET = 6


class Formatter(logging.Formatter):
    def __init__(self, service: str, as_json: bool) -> None:
        super().__init__()
        self._service = service
        self._as_json = as_json
        names = (name for name in SECRET_VARIABLES if name != DATABASE_VARIABLE)
        values = (os.environ.get(name, "").strip() for name in names)
        self._secrets = [value for value in values if len(value) >= _LEAST_SECRET]

    def format(self, record: logging.LogRecord) -> str:
        message = without_password(super().format(record))
        for secret in self._secrets:
            message = message.replace(secret, "***")
        moment = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        if not self._as_json:
            return f"{moment} {record.levelname} {message}"
        entry = {"time": moment, "level": record.levelname.lower(), "service": self._service}
        if campaign := getattr(record, "campaign", ""):
            entry["campaign"] = campaign
        return json.dumps({**entry, "logger": record.name, "message": message})


def start_logging(service: str, log_format: str, quiet: bool) -> None:
    """Other packages log only warnings. With `quiet`, so do ours."""
    handler = logging.StreamHandler()
    handler.setFormatter(Formatter(service, log_format == "json"))
    logging.basicConfig(handlers=[handler], force=True)
    logging.captureWarnings(True)
    for package in ("deeprel", "coordinator", "executor_svc", "matcher_svc", "synth_svc"):
        logging.getLogger(package).setLevel(logging.WARNING if quiet else logging.INFO)
