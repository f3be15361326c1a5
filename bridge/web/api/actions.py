"""The command line's actions over HTTP."""

from typing import Annotated

import orjson
from fastapi import APIRouter, Request, Response

from bridge.actions.act import act
from bridge.actions.request import ActionRequest
from bridge.core.model import ACTIONS, Kind
from bridge.dependencies.lineage import count_lineage, save_lineage
from bridge.dependencies.lineage_file import read_lineage
from bridge.web.auth.access import needs
from bridge.web.auth.tokens import Role, Token
from bridge.web.service import Serving

router = APIRouter(prefix="/api/v1")


def _add_action(kind: Kind) -> None:
    @router.post(f"/{kind}", name=kind.value, responses={409: {"description": "Refused for at least one alarm"}})
    async def route(
        request: ActionRequest, service: Serving, token: Annotated[Token | None, needs(Role.OPERATE)]
    ) -> Response:
        """Acts on roots, an incident, or the alarms that match a filter now. Answers with an outcome for each."""
        user = token.name if token else request.user or service.local_user
        results = await act(service.intake.engine, kind, request, user)
        service.board.expire()
        refused = any(result.outcome == "refused" for result in results)
        return Response(orjson.dumps(results), 409 if refused else 200, media_type="application/json")


for _kind in ACTIONS:
    _add_action(_kind)


_CSV = {"requestBody": {"content": {"text/csv": {"schema": {"type": "string"}}}}}


@router.put("/lineage", dependencies=[needs(Role.OPERATE)], openapi_extra=_CSV)
async def import_lineage(request: Request, service: Serving) -> dict[str, int]:
    """Replaces the dependencies with those of a CSV file that has the columns `task` and `upstream`."""
    feeds = read_lineage(await request.body(), "The body")
    await save_lineage(service.db, feeds)
    service.board.expire()
    return count_lineage(feeds)
