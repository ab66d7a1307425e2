"""The variables that connect and authenticate the services, and which of them are secret."""

import os
import re

TOKEN_VARIABLE = "DEEPREL_TOKEN"
TLS_CA_VARIABLE = "DEEPREL_TLS_CA"
TLS_NAME_VARIABLE = "DEEPREL_TLS_NAME"
QDRANT_KEY_VARIABLE = "QDRANT_API_KEY"
# A database URL can hold a password, so it travels in the environment and not in arguments.
DATABASE_VARIABLE = "DEEPREL_DATABASE"
DATABASE_PASSWORD_VARIABLE = "PGPASSWORD"
SECRET_VARIABLES = (
    TOKEN_VARIABLE,
    QDRANT_KEY_VARIABLE,
    DATABASE_VARIABLE,
    DATABASE_PASSWORD_VARIABLE,
)
_URL_PASSWORD = re.compile(r"(?<=://)([^/:@\s]*:)[^@\s]+(?=@)")


class SetupError(Exception):
    """An address, a token or a certificate cannot be used. The text is a whole message."""


def without_secrets(*kept: str) -> dict[str, str]:
    """The environment for a child."""
    return {k: v for k, v in os.environ.items() if k in kept or k not in SECRET_VARIABLES}


def without_password(text: str) -> str:
    """Hides the password of each URL in it."""
    return _URL_PASSWORD.sub(r"\1***", text)
