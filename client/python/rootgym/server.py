import asyncio
import json
import re
import time
import urllib.request
from collections.abc import Mapping
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlsplit
from weakref import WeakKeyDictionary

from .errors import GymError

#: How long a server whose reset failed is the last choice.
_SHUNNED_S = 10


class Server:
    """Where one server is, and how busy we keep it. It prints as its origin, since its path may hold a token."""

    def __init__(self, url: str, headers: Mapping[str, str] | None = None) -> None:
        spelled = re.sub(r"^ws", "http", url.strip() if "://" in url else f"http://{url.strip()}")
        try:
            parts = urlsplit(spelled)
            plain = re.fullmatch(r"[!-~]+", spelled) and not (parts.query or parts.fragment or parts.username)
            valid = plain and parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid:
            raise ValueError("url: expected an http, https, ws or wss URL, such as http://127.0.0.1:8000")
        self.headers = dict(headers or {})
        for name, value in self.headers.items():
            # The libraries' own refusals would quote the value, which may be a secret.
            if not (re.fullmatch(r"[\w-]+", name, re.ASCII) and re.fullmatch(r"[ -~]*", value)):
                raise ValueError(f"headers: {name!r} must be a header's name, with printable ASCII as its value")
        self.url = spelled.rstrip("/").removesuffix("/ws")
        self.episodes = 0
        self._origin = f"{parts.scheme}://{parts.netloc}"
        self._is_loopback = bool(re.fullmatch(r"localhost|127(\.\d+){3}|::1", parts.hostname or ""))
        self._shunned_until = 0.0
        self._turnstiles: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore] = WeakKeyDictionary()

    def __repr__(self) -> str:
        return self._origin

    def __reduce__(self) -> tuple[type["Server"], tuple[str, dict[str, str]]]:
        """Another process has episodes and event loops of its own."""
        return Server, (self.url, self.headers)

    def shun(self) -> None:
        self._shunned_until = time.monotonic() + _SHUNNED_S

    def turnstile(self, places: int) -> asyncio.Semaphore:
        """One for each event loop, since a semaphore cannot serve two."""
        return self._turnstiles.setdefault(asyncio.get_running_loop(), asyncio.Semaphore(places))

    def rank(self) -> tuple[bool, int]:
        """The lowest gets the next episode."""
        return time.monotonic() < self._shunned_until, self.episodes

    def post(self, path: str, body: Mapping[str, object] | None, timeout_s: float) -> Any:
        """With no body, a GET."""
        request = urllib.request.Request(self.url + path, None if body is None else json.dumps(body).encode())
        request.add_header("Content-Type", "application/json")
        for name, value in self.headers.items():
            request.add_unredirected_header(name, value)
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({} if self._is_loopback else None))
        try:
            with opener.open(request, timeout=timeout_s) as reply:
                return json.load(reply)
        except HTTPError as error:
            with error:
                raise self._explain(error) from None
        except (OSError, HTTPException, ValueError) as error:
            raise self.unreachable(error) from None

    def unreachable(self, cause: BaseException) -> GymError:
        return GymError("UNREACHABLE", f"{self} could not be reached: {str(cause) or type(cause).__name__}")

    def refusal(self, status: int) -> GymError:
        if status == 401:
            return GymError("UNAUTHORIZED", f"{self} wants a token, and got none or a wrong one. Use {self}/t/<token>")
        code = {403: "FORBIDDEN", 404: "NOT_FOUND"}.get(status, "UNREACHABLE")
        return GymError(code, f"{self} answered HTTP {status}")

    def _explain(self, error: HTTPError) -> GymError:
        if error.code not in (400, 422):
            return self.refusal(error.code)
        try:
            body = json.load(error)
            return GymError(body["code"], body["message"])
        except (OSError, ValueError, LookupError, TypeError):
            return self.refusal(error.code)
