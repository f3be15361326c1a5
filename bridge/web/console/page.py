"""Renders the console's templates for one reader. Everything is escaped."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from fastapi import Request, Response
from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from bridge.core.durations import spell_duration
from bridge.core.ids import digest
from bridge.core.model import ALARM_SEVERITIES, Severity
from bridge.web.auth.access import signed_in
from bridge.web.auth.tokens import Role, Token
from bridge.web.console import charts
from bridge.web.console.chinese import CHINESE
from bridge.web.service import Service

_templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals |= {"Severity": Severity, "SEVERITIES": ALARM_SEVERITIES, "charts": charts}
_templates.filters["period"] = spell_duration


@dataclass
class Page:
    request: Request
    service: Service

    @cached_property
    def token(self) -> Token | None:
        return signed_in(self.request, self.service)

    @property
    def may_read(self) -> bool:
        return not self.service.tokens or bool(self.token and self.token.may(Role.READ))

    @property
    def may_act(self) -> bool:
        return not self.service.tokens or bool(self.token and self.token.may(Role.OPERATE))

    @cached_property
    def language(self) -> str:
        wanted = self.request.cookies.get("language") or self.request.headers.get("accept-language", "")
        return "zh-Hans" if wanted.lower().startswith("zh") else "en"

    @property
    def theme(self) -> str:
        return theme if (theme := self.request.cookies.get("theme")) in ("light", "dark") else "auto"

    @property
    def stale(self) -> bool:
        return self.service.board.stale

    @property
    def key(self) -> tuple[object, ...]:
        """All that a view's content depends on, apart from the store."""
        return self.request.url.path, self.request.url.query, self.language, self.may_act, self.stale

    def t(self, english: str, /, **facts: object) -> str:
        text = CHINESE.get(english, english) if self.language != "en" else english
        return text.format_map(facts) if facts else text

    def time(self, seconds: int | None, layout: str = "%m-%d %H:%M:%S") -> str:
        return datetime.fromtimestamp(seconds, self.service.db.zone).strftime(layout) if seconds else ""

    def url(self, path: str | None = None, *, only: tuple[str, ...] | None = None, **changes: object) -> str:
        """This page's address with some parameters changed or, for None, removed. Paging starts again."""
        kept = [
            (name, value)
            for name, value in self.request.query_params.multi_items()
            if value and name not in (*changes, "page", "cursor") and (only is None or name in only)
        ]
        query = urlencode([*kept, *((name, value) for name, value in changes.items() if value)], safe=",:")
        return (path or self.request.url.path) + "?" * bool(query) + query

    def render(self, template: str, **values: Any) -> Markup:
        return Markup(_templates.get_template(template).render(page=self, t=self.t, **values))

    def respond(self, title: str, content: Markup, status: int = 200, *, live: bool = True) -> Response:
        html = self.render("layout.html", title=title, content=content, live=live)
        tag = f'"{digest(html.encode(errors="replace"))}"'
        if status == 200 and self.request.headers.get("if-none-match") == tag:
            return Response(status_code=304, headers={"ETag": tag})
        return HTMLResponse(html, status, {"ETag": tag, "Cache-Control": "no-store"})
