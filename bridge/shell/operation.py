"""An operation is declared once. `cli/operations.py` makes its command, and `web/operations.py` its routes."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Generic, NamedTuple, TypeVar

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from bridge.alarms.match_fields import Text
from bridge.common.text import VALUE_LENGTH
from bridge.shell.cli.asking import Terminal
from bridge.shell.cli.options import NO_OPTION, Option
from bridge.shell.context import Context
from bridge.shell.settings import Settings
from bridge.shell.view import View

Asked = TypeVar("Asked", bound=BaseModel)
Found = TypeVar("Found")

User = Annotated[
    Text | None,
    Option(envvar="BRIDGE_USER", help="Who acts. Default: your login name."),
    Field(description="Who acts. A token's name takes its place."),
]
"""The type of a request's field `user`, which becomes the context's."""
LongText = Annotated[str, StringConstraints(strip_whitespace=True, max_length=VALUE_LENGTH)]
RequestId = Annotated[
    Text | None, NO_OPTION, Field(description="Any id of yours. Sent again with it, a request counts once.")
]


class Request(BaseModel):
    """Each field is an option of the command, and a parameter of the route."""

    model_config = ConfigDict(extra="forbid", populate_by_name=True)


class Csv(NamedTuple):
    """`rows` finds the rows in the result's JSON. With no `columns`, they are the fields of a list's model."""

    columns: Sequence[str] = ()
    rows: Callable[[Any], Iterable[dict[str, Any]]] = iter


@dataclass(frozen=True, kw_only=True)
class Operation(Generic[Asked, Found]):
    """The function's docstring is the help of both the command and the route."""

    request: type[Asked]
    function: Callable[[Context, Asked], Awaitable[Found]]
    result: Any
    """A `Result`, or a list of one, that is read from what the function returns. JSON and CSV follow from it."""
    routes: Sequence[str] = ()
    """Such as `GET /alarms/{root}`, under /api/v1. Any other method than GET needs the role `operate`."""
    text: Callable[[Terminal, Found, Asked], None]
    remarks: Callable[[Terminal, Found, Asked], Iterable[str]] = lambda *_: ()
    """For the person at the terminal, whatever the form of the answer."""
    csv: Csv | None = None
    view: View | None = None
    """Its page in the console, where a template is all that the page needs."""
    is_refused: Callable[[Found], bool] | None = None
    """For an answer that is a refusal, the command exits with 1, and the route answers 409."""
    asks_first: bool = False
    """Whether the function calls the context's `confirm`. Its command then has `--yes`."""
    settings: type[Settings] = Settings
    """The settings that its command takes."""
    reads_open_alarms: bool = True
    """Whether a server must bring its board of open alarms up to date first."""
    wants_all_open: Callable[[Asked], bool] = lambda _: False
    """Whether it goes through every open alarm. If it says so, its command reads them once, and not twice."""
    creates_store: Callable[[Asked], bool] = lambda _: False
    """Whether it makes an embedded store where there is none."""
    page_size: int | None = None
    """Where no limit is given, the command asks for so many at a time, so that the list need not fit in memory."""
    variants: "Mapping[str, Operation[Asked, Any]]" = field(default_factory=dict)
    """By a field of the request: the operation that answers in place of this one when that field is given."""

    def variant_for(self, request: Asked) -> "Operation[Asked, Any]":
        return next((variant for name, variant in self.variants.items() if getattr(request, name)), self)

    @property
    def is_question(self) -> bool:
        return all(route.startswith("GET ") for route in self.routes)
