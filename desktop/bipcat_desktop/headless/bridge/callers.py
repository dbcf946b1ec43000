"""Who may call the bridge: this user's own programs, and those that have its key. Never a web page.

Most plug-ins cannot send a password, so the system is asked whose program holds a connection's other end.
"""

import json
import re
import secrets
from collections.abc import Iterator, Mapping
from contextlib import suppress

import psutil
from filelock import FileLock

from bipcat import InvalidInput, Unauthorised
from bipcat.files import replacing
from bipcat.home import data_folder
from bipcat_desktop.assist.stored import FORMAT, check_format

Address = tuple[str, int]

_OWN_HOST = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?", re.IGNORECASE)


def key() -> str:
    """Made on first use, in a file that only the user can read."""
    path = data_folder() / "bridge.json"
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            with replacing(path, private=True) as file:
                file.write(json.dumps({"format": FORMAT, "key": secrets.token_hex(16)}).encode())
    with suppress(ValueError, KeyError, TypeError):
        fields = json.loads(path.read_bytes())
        check_format(fields["format"], path)
        if re.fullmatch("[0-9a-f]{32}", fields["key"]):
            return str(fields["key"])
    raise InvalidInput(f"{path} is damaged; delete it, and the bridge gets a new key")


class Callers:
    def __init__(self) -> None:
        self._key = key().encode()
        self._last = psutil.Process()
        self._user = self._last.username()

    def admit(self, path: str, headers: Mapping[str, str], theirs: Address, ours: Address) -> str:
        """Returns the path without the key, which may be its first part."""
        _refuse_web_pages(headers)
        first, _, rest = path.partition("/")
        if secrets.compare_digest(first.encode(errors="replace"), self._key):
            return rest
        if not self._is_own(theirs, ours):
            raise Unauthorised(
                "another user's program needs the bridge's key in its address: see bipcat bridge --show-key"
            )
        return path

    def _is_own(self, theirs: Address, ours: Address) -> bool:
        for process in self._candidates():
            with suppress(psutil.Error):  # it has ended, or is not ours to look into
                if process.username() == self._user and any(
                    (_plain(each.laddr), _plain(each.raddr)) == (theirs, ours)
                    for each in process.net_connections("tcp")
                    if each.raddr
                ):
                    self._last = process
                    return True
        return False

    def _candidates(self) -> Iterator[psutil.Process]:
        """The last caller first, which spares the search for all of a tool's requests but its first."""
        yield self._last
        yield from psutil.process_iter()


def _plain(address: Address | tuple[()]) -> tuple[str | int, ...]:
    """Java and .NET reach an IPv4 address through an IPv6 socket."""
    return tuple(part.removeprefix("::ffff:") if isinstance(part, str) else part for part in address)


def _refuse_web_pages(headers: Mapping[str, str]) -> None:
    """The browser is the user's own program, and any page can call loopback or point a name at it."""
    host = headers.get("host", "")
    if (
        not _OWN_HOST.fullmatch(host)
        or headers.get("origin", f"http://{host}") != f"http://{host}"
        or headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
    ):
        raise Unauthorised("the bridge answers programs on this machine, not web pages or other hosts")
