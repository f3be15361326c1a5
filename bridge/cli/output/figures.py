"""The report, elements and trends."""

from rich.text import Text

from bridge.cli.output.alarms import print_alarms
from bridge.cli.output.terminal import badge, print_table, remark, say
from bridge.cli.output.times import Times
from bridge.core.durations import spell_duration
from bridge.query.elements import Element, ParameterValue
from bridge.query.report import COUNTS, Durations, Figures, Report
from bridge.query.trend import Trend, TrendPoint, share

_BARS = "▁▂▃▄▅▆▇█"
_POINTS_SHOWN = 60


def print_report(report: Report, times: Times) -> None:
    total = report.total
    say(f"{times.full(report.since)} to {times.full(report.until)}", "dim")
    say(
        f"{total.alerts:,} alerts became {total.opened:,} alarms. {total.cleared:,} cleared,"
        f" {total.unconfirmed:,} ended unconfirmed, {total.still_open:,} still open, {total.unowned:,} unowned.",
        "bold",
    )
    say("")
    counts = [name.replace("_", " ").capitalize() for name in COUNTS]
    rows = [_figures_row(name or "(none)", figures) for name, figures in report.groups.items()]
    print_table(
        [report.by.capitalize(), *counts, "To ack (median, p90)", "To repair"],
        [*rows, _figures_row(Text("All", "bold"), total)],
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


def _figures_row(name: str | Text, figures: Figures) -> list[object]:
    counts = [getattr(figures, count) for count in COUNTS]
    return [name, *counts, _spread(figures.to_acknowledge), _spread(figures.to_repair)]


def _spread(durations: Durations) -> str:
    return ", ".join(spell_duration(seconds) for seconds in (durations.median, durations.p90) if seconds is not None)


def print_elements(elements: list[Element], times: Times) -> None:
    print_table(
        ["Severity", "Element", "Type", "Open", "Masked", times.heading("Last seen")],
        (
            [
                badge(each.severity),
                f"{each.name} {each.scope}".strip(),
                each.type,
                each.open,
                each.masked,
                times.short(each.last_seen),
            ]
            for each in elements
        ),
    )


def print_values(values: list[ParameterValue]) -> None:
    print_table(["Parameter", "Index", "Value"], ([each.parameter, each.index, each.value] for each in values))


def print_trend(trend: Trend, times: Times) -> None:
    if not (points := trend.points[-_POINTS_SHOWN:]):
        say("Dataphin sent no numeric value for this alarm.")
        return
    say(_sparkline(points))
    rows = []
    for point in points:
        if point.after_gap:
            rows.append(["…", "no alerts, so no values"])
        rows.append([times.short(point.time), point.display])
    print_table([times.heading("Time"), "Value"], rows)
    if len(trend.points) > len(points):
        remark(
            f"These are the last {len(points)} of {len(trend.points):,} points; --json and --csv have all.", "yellow"
        )


def _sparkline(points: list[TrendPoint]) -> str:
    low = min(point.value for point in points)
    high = max(point.value for point in points)
    bars = (" ⋯ " * point.after_gap + _BARS[round(7 * share(point.value, low, high))] for point in points)
    return f"{''.join(bars)}  {low:g} to {high:g}"
