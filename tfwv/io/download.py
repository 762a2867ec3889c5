"""An HTTP response as a file. `urllib` is the one client that sends a signed query exactly as it is given."""

import string
import urllib.request
from contextlib import suppress
from http.client import IncompleteRead
from urllib.parse import quote, unquote, urlsplit

STALL_SECONDS = 30


class Download:
    """The body of a response as it was sent: gzip is left to `unpacking`, which checks that it is whole.

    Attributes:
        filenames: What the server, the URL and the last redirect call the file.
    """

    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        origin = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
        passwords = urllib.request.HTTPPasswordMgrWithPriorAuth()
        if parts.username:  # sent to this origin alone, wherever it redirects
            user, password = unquote(parts.username), unquote(parts.password or "")
            passwords.add_password(None, origin, user, password, is_authenticated=True)
        opener = urllib.request.build_opener(urllib.request.HTTPBasicAuthHandler(passwords))
        opener.addheaders = [("User-Agent", "tfwv"), ("Accept-Encoding", "gzip")]
        target = quote(parts.path + ("?" + parts.query if parts.query else ""), safe=string.punctuation)
        self._response = opener.open(origin + target, timeout=STALL_SECONDS)
        self.filenames = [
            self._response.headers.get_filename(""),
            *(unquote(urlsplit(address).path) for address in (url, self._response.url)),
        ]

    def read(self, size: int) -> bytes:
        with suppress(IncompleteRead):
            data: bytes = self._response.read(size)
            if len(data) == size or not self._response.length:
                return data
        raise EOFError("the connection closed early")

    def seekable(self) -> bool:
        return False

    def close(self) -> None:
        self._response.close()
