"""A team's tokens. Each is shown once and kept only as a hash, which is enough for 256 random bits."""

import hashlib
import json
import secrets
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from bipcat import Conflict, InvalidInput, NotFound
from bipcat.files import replacing
from bipcat.home import data_folder
from bipcat_server.store import profiles

FORMAT = 1


class Token(NamedTuple):
    name: str
    sha256: str
    profiles: list[str]
    issued: str


def path() -> Path:
    return data_folder() / "tokens.json"


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def read() -> list[Token]:
    try:
        fields = json.loads(path().read_bytes())
        if fields["format"] > FORMAT:
            raise Conflict(f"{path()} is of format {fields['format']}, from a newer BipCAT")
        tokens = [Token(**token) for token in fields["tokens"]]
        for token in tokens:
            if not isinstance(token.profiles, list) or not all(map(profiles.key, token.profiles)):
                raise TypeError
        return tokens
    except FileNotFoundError:
        return []
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InvalidInput(f"{path()} is damaged; move it away and issue the tokens again") from None


def issue(name: str, allowed: list[str]) -> str:
    """Returns the secret. The profiles need not exist yet."""
    if not name.strip() or not name.isprintable():
        raise InvalidInput("a token's name needs printable characters, such as its holder's name")
    for profile in allowed:
        profiles.key(profile)
    secret = f"bipcat_{secrets.token_urlsafe(32)}"
    with _changing():
        tokens = read()
        if any(token.name == name for token in tokens):
            raise Conflict(f"a token named {name!r} exists already; revoke it first")
        _write([*tokens, Token(name, digest(secret), allowed, datetime.now(UTC).date().isoformat())])
    return secret


def revoke(name: str) -> None:
    with _changing():
        tokens = read()
        if not any(token.name == name for token in tokens):
            raise NotFound(f"there is no token named {name!r}")
        _write([token for token in tokens if token.name != name])


def _changing() -> FileLock:
    return FileLock(data_folder("run") / "tokens.lock")


def _write(tokens: list[Token]) -> None:
    with replacing(path(), private=True) as file:
        file.write(json.dumps({"format": FORMAT, "tokens": [t._asdict() for t in tokens]}, indent=1).encode())
