"""Who may do what."""

from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from bridge.web.auth.tokens import Role, Token, find_token
from bridge.web.service import Service, Serving

COOKIE = "alarm_bridge_token"
_bearer = HTTPBearer(auto_error=False)


def signed_in(request: Request, service: Service) -> Token | None:
    return find_token(service.tokens, request.cookies.get(COOKIE, ""))


def needs(role: Role) -> Any:
    """A dependency that gives the caller's token, or None on a server that has no tokens."""

    async def check(
        request: Request, service: Serving, bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
    ) -> Token | None:
        if not service.tokens:
            return None
        token = find_token(service.tokens, bearer.credentials) if bearer else signed_in(request, service)
        if token is None:
            raise HTTPException(
                401, "Send a valid token as `Authorization: Bearer TOKEN`", {"WWW-Authenticate": "Bearer"}
            )
        if not token.may(role):
            raise HTTPException(403, f"This needs the role {role}, and the token has {token.role}")
        return token

    return Depends(check)
