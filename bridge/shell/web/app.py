"""Puts the routes together, and turns failures into statuses."""

from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles
from starlette.requests import ClientDisconnect
from starlette.routing import Match

from bridge.common.errors import BridgeError
from bridge.common.validation import faults_in
from bridge.shell.features import features
from bridge.shell.operation import Operation
from bridge.shell.web import probes
from bridge.shell.web.auth.guard import Guard
from bridge.shell.web.console import routing, sign_in
from bridge.shell.web.operations import router_of
from bridge.shell.web.service import Service, status_of

_FAILURES = {
    400: "The request cannot be used; `detail` says why",
    401: "No valid token",
    403: "The token's role, the Host or the Origin is not allowed",
    404: "No such alarm, element or incident",
    413: "The body is too large",
    422: "A parameter or an alert is not valid; `detail` says why",
    503: "A server is not answering; try again",
}


def create_app(service: Service) -> FastAPI:
    app = FastAPI(
        title="Dataphin alarm bridge",
        version="1",
        # Both pages load their scripts from another host.
        docs_url=None,
        redoc_url=None,
        # Its redirect names a scheme, which is the wrong one behind a proxy that ends TLS. See `_not_found`.
        redirect_slashes=False,
        responses={code: {"description": text} for code, text in _FAILURES.items()},
        exception_handlers={
            BridgeError: _failed,
            RequestValidationError: _invalid,
            ClientDisconnect: _gone,
            404: _not_found,
        },
    )
    app.state.service = service
    app.add_middleware(Guard, has_tokens=bool(service.tokens), on_turned_away=service.note_turned_away)
    routers = all_routers()
    app.state.tabs = routing.tabs_of(routers)
    for router in routers:
        app.include_router(router)
    app.mount("/static", StaticFiles(directory=Path(__file__).parent / "console/static"))
    return app


def all_routers() -> list[APIRouter]:
    return [probes.router, sign_in.router, *_routers_of_features()]


def _routers_of_features() -> Iterator[APIRouter]:
    for feature in features():
        commands = (name for panel in feature.commands.values() for name in panel.values())
        for name in (*feature.routes, *commands):
            declared = feature.load(name)
            if isinstance(declared, Operation):
                yield router_of(declared, name.rsplit(".", 1)[-1].lower())
                if declared.view:
                    yield routing.view_of(declared, declared.view)
            elif isinstance(declared, APIRouter):
                yield declared


async def _failed(_: Request, error: BridgeError) -> Response:
    code = status_of(error)
    return JSONResponse({"detail": str(error)}, code, {"Retry-After": "5"} if code == 503 else None)


async def _invalid(_: Request, invalid: RequestValidationError) -> Response:
    """FastAPI's own answer repeats the input, and fails if that cannot be encoded."""
    detail = str(faults_in(invalid.errors())[0].as_error())
    if isinstance(invalid.body, bytes):
        detail = "Send the body as JSON, with `Content-Type: application/json`"
    return JSONResponse({"detail": detail.encode(errors="replace").decode()}, 422)


async def _not_found(request: Request, _: Exception) -> Response:
    if path := _without_trailing_slash(request):
        query = request.scope["query_string"].decode("latin-1")
        return RedirectResponse(f"{quote(path)}?{query}" if query else quote(path))
    if request.url.path.startswith("/api/"):
        return JSONResponse({"detail": "There is no such route. /openapi.json lists them."}, 404)
    return await routing.no_such_page(request, request.app.state.service)


def _without_trailing_slash(request: Request) -> str | None:
    """Only the path of a route is given, so a redirect to it cannot lead to another host."""
    path: str = request.scope["path"].rstrip("/")
    if path == request.scope["path"]:
        return None
    scope = {"type": "http", "method": request.method, "path": path, "headers": []}
    return path if any(route.matches(scope)[0] is not Match.NONE for route in request.app.routes) else None


async def _gone(_: Request, __: ClientDisconnect) -> Response:
    return Response(status_code=400)
