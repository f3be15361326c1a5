"""The `elements` and `trend` commands."""

from typing import Annotated

import typer

from bridge.cli.commands import AsJson
from bridge.cli.queries import AsCsv, Everything, Limit, Root, asking, page_size, tell_extent
from bridge.cli.settings import Settings
from bridge.cli.terminal import badge, clock, print_csv, print_json, print_table, remark, say
from bridge.core.model import Severity
from bridge.mapping.loader import load_mappings
from bridge.query.elements import element_values, list_elements
from bridge.query.summaries import read_chain
from bridge.query.trend import read_trend, share
from bridge.query.views import View

_BARS = "▁▂▃▄▅▆▇█"
_SHOWN = 60


async def elements(
    settings: Settings,
    name: Annotated[str | None, typer.Argument(help="An element: show the latest value of each parameter.")] = None,
    limit: Limit = None,
    everything: Everything = False,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """List the elements with their worst unmasked severity."""
    async with asking(settings, as_json, as_csv) as (bridge, views):
        if name:
            columns = ["parameter", "index", "value"]
            found = await element_values(bridge, name, load_mappings(settings.mappings).parameter_names())
        else:
            columns = ["severity", "element", "type", "open", "masked", "last_seen"]
            found = await list_elements(bridge)
        rows = found[: page_size(limit, everything, as_json, as_csv)]
        if as_json:
            print_json(rows)
        elif as_csv:
            print_csv(columns, rows)
        elif name:
            print_table(
                [column.capitalize() for column in columns], ([row[column] for column in columns] for row in rows)
            )
        else:
            print_table(
                ["Severity", "Element", "Type", "Open", "Masked", f"Last seen ({views.zone})"],
                (
                    [badge(row["severity"]), *(row[column] for column in columns[1:-1]), clock(row["last_seen"])]
                    for row in rows
                ),
            )
        tell_extent(len(rows), len(found), None)


async def trend(
    root: Root,
    settings: Settings,
    since: Annotated[str | None, typer.Option(metavar="TIME", help="Default: a day before it opened.")] = None,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """Print an alarm's numeric values, with a sparkline."""
    async with asking(settings, as_json, as_csv) as (bridge, views):
        found = await read_trend(bridge, await read_chain(bridge, root.strip()), bridge.moment(since))
        points = [
            {
                "time": views.time(point["t"]),
                "value": point["v"],
                "display": point["vd"],
                "severity": Severity(point["e"]).label,
                "after_gap": point is run[0] and run is not found.runs[0],
            }
            for run in found.runs
            for point in run
        ]
        if as_json:
            print_json({"thresholds": found.thresholds, "points": points})
        elif as_csv:
            print_csv(["time", "value", "display", "severity", "after_gap"], points)
        elif not points:
            say("Dataphin sent no numeric value for this alarm.")
        else:
            say(_sparkline(points[-_SHOWN:]))
            rows: list[list[object]] = []
            for point in points[-_SHOWN:]:
                rows += [["…", "no alerts, so no values"]] * point["after_gap"] + [
                    [clock(point["time"]), point["display"]]
                ]
            print_table([f"Time ({views.zone})", "Value"], rows)
            if len(points) > _SHOWN:
                remark(f"These are the last {_SHOWN} of {len(points):,} points; --json and --csv have all.", "yellow")


def _sparkline(points: list[View]) -> str:
    low, high = min(point["value"] for point in points), max(point["value"] for point in points)
    bars = (" ⋯ " * point["after_gap"] + _BARS[round(7 * share(point["value"], low, high))] for point in points)
    return f"{''.join(bars)}  {low:g} to {high:g}"
