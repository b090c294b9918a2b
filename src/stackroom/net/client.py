"""Makes one HTTP request and reads its whole reply, within limits of time and size."""

import time
from typing import NamedTuple

import httpcore
import httpx
from tenacity import retry, retry_if_exception_type, stop_after_attempt

from stackroom.errors import PartError
from stackroom.net.transport import ErrandTransport
from stackroom.seal.errands import Errand

_LARGEST_REPLY = 200_000_000
_TIMEOUTS = (httpcore.TimeoutException, httpx.TimeoutException)
_OTHER_FAILURES = (httpcore.NetworkError, httpcore.ProtocolError, httpx.HTTPError)
_DROPPED_CONNECTIONS = (httpcore.RemoteProtocolError, httpcore.ReadError, httpcore.WriteError)


class Reply(NamedTuple):
    status: int
    reason: str
    body: bytearray


def without_password(url: str) -> str:
    """The URL as it may be shown."""
    return str(httpx.URL(url).copy_with(userinfo=b"")).rstrip("/")


class Client:
    """A client for one server. It uses no proxy and follows no redirect."""

    def __init__(self, url: str, errand: Errand, headers: dict[str, str] | None) -> None:
        self._client = httpx.Client(
            base_url=url,
            headers=headers,
            transport=ErrandTransport(errand, uses_tls=url.startswith("https")),
            follow_redirects=False,
            trust_env=False,
        )

    @property
    def is_closed(self) -> bool:
        return self._client.is_closed

    def request(self, method: str, path: str, body: object, timeout: float) -> Reply:
        """Sends `body` as JSON. Raises `PartError`, with just the cause, if no whole reply came."""
        deadline = time.monotonic() + timeout
        try:
            return self._exchange(method, path, body, timeout, deadline)
        except _TIMEOUTS as error:
            raise PartError(f"no answer in {timeout:g} s") from error
        except _OTHER_FAILURES as error:
            raise PartError(str(error)) from error
        except RuntimeError as error:  # this is how httpx refuses once it is closed
            if not self.is_closed:
                raise
            raise PartError("the connection was closed") from error

    # A server may close a kept connection just as it is used again.
    @retry(
        retry=retry_if_exception_type(_DROPPED_CONNECTIONS),
        stop=stop_after_attempt(2),
        reraise=True,
    )
    def _exchange(
        self, method: str, path: str, body: object, timeout: float, deadline: float
    ) -> Reply:
        received = bytearray()
        with self._client.stream(method, path, json=body, timeout=timeout) as response:
            for piece in response.iter_bytes():
                received += piece
                if len(received) > _LARGEST_REPLY or time.monotonic() > deadline:
                    raise httpx.ReadTimeout("the reply does not end")
        return Reply(response.status_code, response.reason_phrase, received)

    def close(self) -> None:
        self._client.close()
