"""Makes the program's menu of the features' commands."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import typer
from typer.core import TyperCommand, TyperGroup

from bridge.common.versions import STORE_FORMAT
from bridge.shell.cli.operations import command_of
from bridge.shell.cli.options import as_command
from bridge.shell.features import Feature, Panel, features
from bridge.shell.operation import Operation


class _Entry(NamedTuple):
    panel: Panel
    words: list[str]
    feature: Feature
    name: str

    def command(self) -> Callable[..., None]:
        declared = self.feature.load(self.name)
        return as_command(command_of(declared) if isinstance(declared, Operation) else declared)


def _without_types_of_flags(parameters: list[Any]) -> list[Any]:
    """Typer's help would put `<bool>` after each flag, its own too, as if it took a value."""
    for parameter in parameters:
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    return parameters


class _Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _without_types_of_flags(super().get_params(ctx))


class _Group(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _without_types_of_flags(super().get_params(ctx))


class _InPanelOrder(_Group):
    def list_commands(self, ctx: Any) -> list[str]:
        """Typer lists groups after commands, which would put a panel that has only groups last."""
        panels = {name: Panel(vars(command)["rich_help_panel"]) for name, command in self.commands.items()}
        return sorted(panels, key=lambda name: list(Panel).index(panels[name]))


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"alarm-bridge {version('dataphin-alarm-bridge')} (store format {STORE_FORMAT})")
        raise typer.Exit


def _program_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version and exit.")
    ] = False,
) -> None:
    pass


def build_menu(typed: str) -> typer.Typer:
    """If `typed` is a command, only that one is loaded: the rest would double the time that a query takes."""
    app = typer.Typer(
        help="Turns Alibaba Dataphin alerts into DataMiner-style alarms.",
        epilog="Exit codes: 0 done, 1 failed, 2 wrong usage, 3 done but some input was rejected.",
        cls=_InPanelOrder,
        callback=_program_options,
        no_args_is_help=True,
        pretty_exceptions_enable=False,  # It would print local variables, and with them alerts and passwords.
    )
    listed = [
        _Entry(panel, words.split(), feature, name)
        for panel in Panel
        for feature in features()
        for words, name in feature.commands.get(panel, {}).items()
    ]
    groups: dict[str, typer.Typer] = {}
    for entry in [each for each in listed if each.words[0] == typed] or listed:
        first, *rest = entry.words
        if first not in entry.feature.groups:
            app.command(first, cls=_Command, rich_help_panel=entry.panel)(entry.command())
            continue
        if first not in groups:
            groups[first] = typer.Typer(cls=_Group, help=entry.feature.groups[first], no_args_is_help=bool(rest))
            app.add_typer(groups[first], name=first, rich_help_panel=entry.panel)
        if rest:
            groups[first].command(rest[0], cls=_Command)(entry.command())
        else:
            groups[first].callback(invoke_without_command=True)(_if_alone(entry.command()))
    return app


def _if_alone(command: Callable[..., None]) -> Callable[..., None]:
    """For a word that is a command by itself, and also begins others."""

    def run(typed: typer.Context, **values: Any) -> None:
        if typed.invoked_subcommand is None:
            command(**values)
        elif any(value is not None for value in values.values()):
            typed.fail(f"Put the options after `{typed.invoked_subcommand}`.")

    context = inspect.Parameter("typed", inspect.Parameter.KEYWORD_ONLY, annotation=typer.Context)
    parameters = [context, *inspect.signature(command).parameters.values()]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run
