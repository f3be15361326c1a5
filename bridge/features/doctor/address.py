"""Whether `BRIDGE_URL`, to which every message links, leads to the bridge."""

from collections.abc import Iterator
from http import HTTPStatus
from urllib.parse import urlsplit

from bridge.common.errors import BridgeError
from bridge.features.doctor.findings import Area, Finding, advice, ok, skipped, wrong
from bridge.runtime.http import answer_within, http_client
from bridge.shell.web.auth.guard import is_loopback

_ANSWER_WITHIN = 10
_HEALTHY = b"ok\n"
_WANTS_SIGN_IN = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)


def address_findings(console: str | None) -> Iterator[Finding]:
    if console is None:
        text = "Messages have no link to their incident."
        yield advice(Area.ROUTES, text, "Set BRIDGE_URL to the console's address.")
    elif _is_of_this_machine(console):
        text = f"Messages link to {console}, which no phone can open."
        yield advice(Area.ROUTES, text, "Set BRIDGE_URL to the address of the proxy in front of `serve`.")


def _is_of_this_machine(url: str) -> bool:
    try:
        return is_loopback(urlsplit(url).hostname or "")
    except ValueError:  # A bracket is left open.
        return False


async def try_address(console: str) -> Finding:
    """Dataphin's alerts mostly come by the same proxy, and the bridge cannot see those that the proxy loses."""
    try:
        async with (
            http_client() as http,
            answer_within(_ANSWER_WITHIN, BridgeError),
            http.get(f"{console.rstrip('/')}/healthz", allow_redirects=False) as response,
        ):
            answer = await response.content.read(len(_HEALTHY) + 1)
    except BridgeError as error:
        remedy = "Check the proxy, its certificate and BRIDGE_URL. If only this machine cannot reach it, try a phone."
        return wrong(Area.SERVER, f"{console} does not lead to the bridge: {error}.", remedy)
    if response.status == HTTPStatus.OK and answer == _HEALTHY:
        return ok(Area.SERVER, f"{console} leads to the bridge.")
    if response.status in _WANTS_SIGN_IN or HTTPStatus.MULTIPLE_CHOICES <= response.status < HTTPStatus.BAD_REQUEST:
        text = f"{console} answered HTTP {response.status}, as a proxy does that signs people in."
        return skipped(Area.SERVER, text, "Open it on a phone.")
    text = f"{console} does not lead to the bridge: something else answered, with HTTP {response.status}."
    return wrong(Area.SERVER, text, "Check that `serve` is running, and the port in the proxy's `proxy_pass`.")
