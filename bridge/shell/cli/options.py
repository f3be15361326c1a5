"""Turns an async function into a command: groups of options are spread out, and a user's mistake is no traceback."""

import asyncio
import getpass
import inspect
import os
from collections.abc import Callable, Coroutine, Iterator
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar, get_args, get_origin

import typer
from pydantic import BaseModel, SecretStr, ValidationError
from pydantic.fields import FieldInfo
from pydantic_settings import BaseSettings

from bridge.alarms.reading.filters import Filters
from bridge.common.errors import BridgeError, UsageError
from bridge.common.validation import faults_in
from bridge.shell.cli.terminal import complain

FAILED = 1
WRONG_USAGE = 2
SOME_REJECTED = 3

CLUSTER_PANEL = "Kafka and Cassandra (one server needs none of these)"

Model = TypeVar("Model", bound=BaseModel)
Command = Callable[..., Coroutine[Any, Any, int | None]]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document and nothing else.")]


@dataclass(frozen=True)
class Option:
    """How a model's field is typed on the command line, where that is not `--its-name TEXT`."""

    flags: tuple[str, ...] = ()
    metavar: str = "TEXT"
    help: str | None = None
    envvar: str | None = None
    is_argument: bool = False
    is_hidden: bool = False


NO_OPTION = Option()
"""Marks a field that only the API takes."""


def argument(metavar: str) -> Option:
    return Option(metavar=metavar, is_argument=True)


def as_command(function: Command) -> Callable[..., None]:
    """A parameter whose type is a pydantic model becomes one option for each of the model's fields."""
    parameters = inspect.signature(function).parameters.values()
    groups = {each.name: each.annotation for each in parameters if _is_model(each.annotation)}

    def run(**values: Any) -> None:
        try:
            for name, model in groups.items():
                values[name] = _gathered(name, model, values)
            code = asyncio.run(function(**values))
        except BridgeError as error:
            complain(str(error))
            code = WRONG_USAGE if isinstance(error, UsageError) else FAILED
        raise typer.Exit(code or 0)

    spread = [each.replace(kind=each.KEYWORD_ONLY) for each in parameters if each.name not in groups]
    spread += [option for name, model in groups.items() for option in _options_of(name, model)]
    spread.sort(key=_is_for_cluster)  # The help shows the panels in the order of their first options.
    run.__signature__ = inspect.Signature(spread)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in spread}
    run.__doc__ = function.__doc__
    return run


def _is_for_cluster(parameter: inspect.Parameter) -> bool:
    return any(getattr(each, "rich_help_panel", None) == CLUSTER_PANEL for each in get_args(parameter.annotation))


def _is_model(annotation: Any) -> bool:
    return inspect.isclass(annotation) and issubclass(annotation, BaseModel)


def _options_of(group: str, model: Any) -> Iterator[inspect.Parameter]:
    """An option for each field of the model, and of any model that it holds."""
    for field, info in model.model_fields.items():
        if _is_model(info.annotation):
            yield from _options_of(f"{group}__{field}", info.annotation)
        elif _marking(info) is not NO_OPTION:
            yield _parameter(f"{group}__{field}", model, field)


def _gathered(group: str, model: Any, values: dict[str, Any]) -> Any:
    """Takes the values of a group's options out of `values`, and makes its model of them."""
    given = {}
    for field, info in model.model_fields.items():
        name = f"{group}__{field}"
        given[field] = (
            _gathered(name, info.annotation, values) if _is_model(info.annotation) else values.pop(name, None)
        )
    return validated(model, given)


def _marking(info: FieldInfo) -> Option:
    return next((each for each in info.metadata if isinstance(each, Option)), Option())


def _spelling(model: type[BaseModel], field: str) -> str:
    """The field as it is typed."""
    marking = _marking(model.model_fields[field]) if field in model.model_fields else Option()
    if marking.is_argument:
        return marking.metavar
    return marking.flags[0] if marking.flags else "--" + field.removesuffix("_").replace("_", "-")


def _parameter(name: str, model: type[BaseModel], field: str) -> inspect.Parameter:
    """Values stay text here, and None when not given, so that the model alone validates them and holds the defaults."""
    info = model.model_fields[field]
    marking = _marking(info)
    kinds = (info.annotation, *get_args(info.annotation))
    flag = _spelling(model, field)
    kind: Any = str | None
    if bool in kinds:
        kind = bool | None
        flag = f"{flag}/--no-{flag[2:]}" if info.default is None else flag
    elif any(get_origin(each) is list for each in kinds):
        kind = list[str] | None
    text = marking.help or info.description or ""
    if info.default and not info.is_required() and not isinstance(info.default, SecretStr):
        text += f" Default: {info.default}."
    if marking.is_argument:
        typed = typer.Argument(metavar=marking.metavar, help=text, show_default=False)
    else:
        typed = typer.Option(
            flag,
            *marking.flags[1:],
            help=text,
            envvar=marking.envvar,
            hidden=marking.is_hidden,
            rich_help_panel=_panel(model, field),
            show_default=False,
            metavar=marking.metavar,
        )
    default = inspect.Parameter.empty if info.is_required() else None
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, typed])


def _panel(model: type[BaseModel], field: str) -> str | None:
    if issubclass(model, BaseSettings) and field.startswith(("kafka", "cassandra", "topic", "group")):
        return CLUSTER_PANEL
    if field.startswith("dataphin_"):
        return "Dataphin's API"
    if issubclass(model, BaseSettings):
        return "Settings (or BRIDGE_NAME in the environment)"
    return "Filters" if field in Filters.model_fields else None


def validated(model: type[Model], values: dict[str, Any]) -> Model:
    try:
        return model(**{field: value for field, value in values.items() if value is not None})
    except ValidationError as invalid:
        fault = faults_in(invalid.errors())[0]
        field = fault.field.partition(".")[0]
        typed = _spelling(model, field)
        name = f"BRIDGE_{field.upper()} ({typed})" if issubclass(model, BaseSettings) else typed
        raise fault.as_error(name) from None


def login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container is often run under a user id that has no name.
        return f"uid {os.getuid()}"
