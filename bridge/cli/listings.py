"""How alarms look in a terminal."""

from rich.text import Text
from rich.tree import Tree

from bridge.cli.terminal import badge, cell, clock, complain, console, harmless, print_table, remark, say, spelled
from bridge.core.correlation.incidents import Incident
from bridge.core.durations import spell_period
from bridge.engine.engine import Bridge
from bridge.engine.sweep import read_freshness
from bridge.query.alarm import Detail
from bridge.query.views import View, Views

_ALERTS_SHOWN = 20
_MEMBERS_SHOWN = 20


async def tell_freshness(bridge: Bridge) -> None:
    fresh = Views(bridge.profile.zone).freshness(await read_freshness(bridge.store), bridge.now())
    text = (
        f"{bridge.store.label}: swept to {spelled(fresh['swept_to'])}, newest alert {spelled(fresh['newest_alert'])}."
    )
    if fresh["stale"]:
        complain(f"STALE: this may be out of date. Is the worker running? {text}")
    elif fresh["newest_alert"] is None:
        remark(f"No alert has ever reached {bridge.store.label}. Is it the right store?", "yellow")
    else:
        remark(text)


def what(view: View) -> Text:
    """The parameter, and which run or row."""
    return cell(view["parameter"]) + cell(f" {view['index']}" if view["index"] else "", "dim")


def print_alarms(alarms: list[View], zone: object) -> None:
    if console().width < 120:
        return _print_narrow(alarms)
    return print_table(
        ["Severity", "Element", "Parameter", "Value", "Count", f"Since ({zone})", "Owner", "Root"],
        (
            [
                badge(each["severity"], each["masked"]),
                each["element"],
                what(each),
                each["value"],
                each["count"],
                clock(each["opened"]),
                each["owner"],
                cell(each["root"], "dim"),
            ]
            for each in alarms
        ),
        whole=["Severity", "Count", "Root"],
    )


def _print_narrow(alarms: list[View]) -> None:
    for each in alarms:
        console().print(headline(each))
        say(f"    {details(each)}", "dim")


def headline(alarm: View) -> Text:
    parts = [badge(alarm["severity"], alarm["masked"]), cell(alarm["element"], "bold"), what(alarm)]
    return Text(" ").join(parts) + cell(f": {alarm['value']}")


def details(alarm: View) -> str:
    count = f", {alarm['count']} times" if (alarm["count"] or 0) > 1 else ""
    owner = f", owned by {alarm['owner']}" if alarm["owner"] else ""
    return f"{alarm['root']}  since {spelled(alarm['opened'])}{count}{owner}"


def print_detail(detail: Detail, views: Views) -> None:
    chain, zone = views.chain(detail), views.zone
    newest = chain["records"][-1]
    if alarm := chain["alarm"]:
        console().print(headline(alarm))
        say(details(alarm), "dim")
        say(
            f"Ended {spelled(alarm['ended'])}: {newest['comment']}"
            if alarm["ended"]
            else f"Open; last seen {spelled(alarm['last_seen'])}"
        )
    else:
        console().print(headline(newest | {"masked": False}))
    say("")
    print_table(
        [f"Time ({zone})", "Record", "Severity", "Value", "User", "Comment"],
        (
            [clock(each["time"]), each["type"], badge(each["severity"]), each["value"], each["user"], each["comment"]]
            for each in chain["records"]
        ),
        whole=["Severity"],
    )
    say("")
    texts = {
        "Message": chain["message"],
        "What to do": chain["runbook"],
        "Services": ", ".join(alarm["services"] if alarm else ()),
    }
    print_table(
        ["", ""], ([cell(name, "dim"), value] for name, value in (texts | chain["properties"]).items() if value)
    )
    for name, url in chain["links"].items():
        say(f"{name}: {url}")
    if alerts := detail.alerts:
        say("")
        latest = f", the last {_ALERTS_SHOWN} (--json has all)" * (len(alerts) > _ALERTS_SHOWN)
        say(f"{len(alerts):,} alerts{latest}", "bold")
        rows = (
            [clock(each["time"]), clock(each["arrived"]), each["reason"], each["value"]]
            for each in map(views.alert, alerts[-_ALERTS_SHOWN:])
        )
        print_table([f"Time ({zone})", "Arrived", "Reason", "Value"], rows)
    for incident in detail.incidents:
        if incident.edges:
            say("")
            print_incident(incident, views)


def print_incident(found: Incident, views: Views, *, whole: bool = False) -> None:
    incident = views.incident(found, None if whole else _MEMBERS_SHOWN)
    alarms, links = {alarm["root"]: alarm for alarm in incident["alarms"]}, incident["links"]
    if cause := incident["cause"]:
        top = Tree(headline(cause) + Text(f"\n{harmless(details(cause))}", "dim"), guide_style="dim")
    else:
        top = Tree(badge(incident["severity"]) + cell(f" A burst of failures, cause unknown  {incident['id']}", "bold"))
    nodes = {cause and cause["root"]: top}
    for link in links:
        effect = alarms[link["effect"]]
        evidence = Text("\n") + cell(f"{link['kind']}: {link['evidence']}", "italic")
        nodes[link["effect"]] = nodes[link["cause"]].add(
            headline(effect) + evidence + Text("\n") + cell(details(effect), "dim")
        )
    if more := len(found.edges) - len(links):
        top.add(cell(f"and {more:,} more: `incidents --all` shows them", "dim"))
    console().print(top)


def print_records(records: list[View], zone: object) -> None:
    if console().width < 160:
        for each in records:
            console().print(headline(each | {"masked": each["status"] == "Masked"}))
            said = f": {each['comment']}" if each["comment"] else ""
            say(f"    {each['root']}  {spelled(each['time'])}  {each['type']}, {each['user']}{said}", "dim")
        return
    print_table(
        [f"Time ({zone})", "Severity", "Record", "Element", "Parameter", "Value", "User", "Comment", "Root"],
        (
            [
                each["time"][:19].replace("T", " "),
                badge(each["severity"]),
                each["type"],
                each["element"],
                what(each),
                each["value"],
                each["user"],
                each["comment"],
                cell(each["root"], "dim"),
            ]
            for each in records
        ),
        whole=["Severity", "Root"],
    )


def print_report(report: View, zone: object) -> None:
    total = report["total"]
    say(f"{spelled(report['since'])} to {spelled(report['until'])}", "dim")
    say(
        f"{total['alerts']:,} alerts became {total['opened']:,} alarms. {total['cleared']:,} cleared,"
        f" {total['unconfirmed']:,} ended unconfirmed,"
        f" {total['still_open']:,} still open, {total['unowned']:,} unowned.",
        "bold",
    )
    say("")
    counts = ("alerts", "opened", "cleared", "unconfirmed", "still_open", "unowned")
    print_table(
        [
            report["by"].capitalize(),
            *(name.replace("_", " ").capitalize() for name in counts),
            "To ack (median, p90)",
            "To repair",
        ],
        (
            [
                group["name"] or "(none)",
                *(group[name] for name in counts),
                _spread(group, "acknowledge"),
                _spread(group, "repair"),
            ]
            for group in [*report["groups"], total | {"name": Text("All", "bold")}]
        ),
    )
    for name in ("noisiest", "flapping"):
        if report[name]:
            say("")
            rows = ([each[key] for key in ("element", "parameter", "alerts", "trees", "root")] for each in report[name])
            print_table(
                [name.capitalize(), "Parameter", "Alerts", "Times opened", "Latest root"], rows, whole=["Latest root"]
            )
    if unowned := report["unowned"]:
        say("")
        say(f"Still open and unowned: the worst {len(unowned)} of {total['unowned']:,}", "bold")
        print_alarms(unowned, zone)


def _spread(group: View, name: str) -> str:
    return ", ".join(
        spell_period(seconds) for key in ("median", "p90") if (seconds := group[f"{name}_{key}"]) is not None
    )
