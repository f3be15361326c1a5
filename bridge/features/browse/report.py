"""Gives the report, whose figures `figures.py` counts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated, Any

from pydantic import BeforeValidator, Field
from rich.text import Text

from bridge.alarms.reading.alarm_results import AlarmResult
from bridge.alarms.reading.results import Result, TextOrNull, Time, read
from bridge.common.durations import spell_duration
from bridge.features.browse.figures import COUNTS, Durations, Figures, Report, ReportRequest, ask_report
from bridge.shell.cli.alarms import print_alarms
from bridge.shell.cli.asking import Terminal
from bridge.shell.cli.terminal import print_table, say
from bridge.shell.operation import Csv, Operation
from bridge.shell.view import OVER_A_SPAN, TabGroup, View

_IF_COMPARED = Field(exclude_if=lambda before: before is None)
_OF_A_PERSON = ("wake_ups", "calls", "opened", "cleared", "still_open")
_HEADINGS = {"wake_ups": "Night wake-ups", "calls": "Times rung"}


class FiguresResult(Result):
    """Times to acknowledge and to repair are in seconds."""

    alerts: int
    opened: int
    cleared: int
    unconfirmed: int
    still_open: int
    unowned: int
    days_broken: int
    acknowledge_median: int | None = read("to_acknowledge.median")
    acknowledge_p90: int | None = read("to_acknowledge.p90")
    repair_median: int | None = read("to_repair.median")
    repair_p90: int | None = read("to_repair.p90")
    calls: int | None
    wake_ups: int | None
    minutes_late: int | None
    late_unknown: int | None


class GroupResult(FiguresResult):
    name: TextOrNull
    shared: int
    before: Annotated[FiguresResult | None, _IF_COMPARED] = None


class NoiseResult(Result):
    element: str
    parameter: str
    root: str
    alerts: int
    trees: int


class ReportResult(Result):
    since: Time
    until: Time
    by: str
    total: FiguresResult
    groups: Annotated[
        list[GroupResult], BeforeValidator(lambda groups: [replace(each, name=name) for name, each in groups.items()])
    ]
    days: int
    noisiest: list[NoiseResult]
    flapping: list[NoiseResult]
    unowned: list[AlarmResult]
    before: Annotated["ReportResult | None", _IF_COMPARED] = None


def _print(terminal: Terminal, report: Report, _: ReportRequest) -> None:
    times = terminal.times
    total = report.total
    say(f"{times.full(report.since)} to {times.full(report.until)}", "dim")
    say(
        f"{total.alerts:,} alerts came, and {total.opened:,} alarms opened. {total.cleared:,} cleared,"
        f" {total.unconfirmed:,} ended unconfirmed, {total.still_open:,} still open, {total.unowned:,} unowned.",
        "bold",
    )
    if report.before:
        before = f"{times.full(report.before.since)} to {times.full(report.before.until)}"
        say(f"The figures in brackets are those of the span before, {before}.")
    if report.by == "baseline":
        _print_breaks(report)
    say("")
    counts = _OF_A_PERSON if report.by == "person" else COUNTS
    headings = [_HEADINGS.get(name) or name.replace("_", " ").capitalize() for name in counts]
    rows = [_figures_row(name or "(none)", each, counts) for name, each in report.groups.items()]
    print_table(
        [report.by.capitalize(), *headings, "To ack (median, p90)", "To repair"],
        [*rows, _figures_row(Text("All", "bold"), total, counts)],
    )
    for heading, ranked in (("Noisiest", report.noisiest), ("Flapping", report.flapping)):
        if ranked:
            say("")
            print_table(
                [heading, "Parameter", "Alerts", "Times opened", "Latest root"],
                ([each.element, each.parameter, each.alerts, each.trees, each.root] for each in ranked),
                whole=["Latest root"],
            )
    if report.unowned:
        say("")
        say(f"Still open and unowned: the worst {len(report.unowned)} of {total.unowned:,}", "bold")
        print_alarms(report.unowned, times)


def _print_breaks(report: Report) -> None:
    for name, figures in report.groups.items():
        before = figures.before
        if figures.broken_on or (before and before.broken_on):
            against = f", against {before.days_broken}" if before else ""
            say(f"{name} broke on {figures.days_broken} of {report.days} days{against}")
        if figures.minutes_late:
            against = f", against {before.minutes_late:,}" if before and before.minutes_late else ""
            say(f"{name} was late by at least {figures.minutes_late:,} minutes in all{against}")
        if figures.late_unknown:
            say(f"{name} has breaks whose end is not known: {figures.late_unknown:,}", "dim")
        if figures.shared:
            say(f"{name} also reported runs that count for another baseline: {figures.shared:,}", "dim")


def _figures_row(name: str | Text, figures: Figures, counts: Sequence[str]) -> list[object]:
    def cells(of: Figures) -> list[str]:
        return [*(str(getattr(of, count)) for count in counts), _spread(of.to_acknowledge), _spread(of.to_repair)]

    if figures.before is None:
        return [name, *cells(figures)]
    pairs = zip(cells(figures), cells(figures.before), strict=True)
    return [name, *(f"{now or '–'} ({then})" if then else now for now, then in pairs)]


def _spread(durations: Durations) -> str:
    return ", ".join(spell_duration(seconds) for seconds in (durations.median, durations.p90) if seconds is not None)


def _group_rows(report: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for group in report["groups"]:
        yield group | {f"{name}_before": figure for name, figure in group.get("before", {}).items()}


def _and_before(names: list[str]) -> list[str]:
    return [*names, *(f"{name}_before" for name in names)]


# The figures that only one grouping has come last.
_OF_ONE_GROUPING = ["calls", "wake_ups", "minutes_late", "late_unknown"]
_OF_ALL = [name for name in FiguresResult.model_fields if name not in _OF_ONE_GROUPING]
_COLUMNS = ["name", *_OF_ALL, "shared", *_OF_ONE_GROUPING]
_COMPARED_COLUMNS = ["name", *_and_before(_OF_ALL), "shared", *_and_before(_OF_ONE_GROUPING)]
_ALONE = Operation(
    request=ReportRequest,
    function=ask_report,
    result=ReportResult,
    routes=["GET /report"],
    text=_print,
    csv=Csv(_COLUMNS, _group_rows),
    view=View("/report", "Report", TabGroup.PAST, (*OVER_A_SPAN, "severity"), costly=True, template="report.html"),
    wants_all_open=lambda _: True,
)
REPORT = replace(_ALONE, variants={"compare": replace(_ALONE, csv=Csv(_COMPARED_COLUMNS, _group_rows))})
