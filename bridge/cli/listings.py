"""How alarms look in a terminal."""

from rich.text import Text

from bridge.app.context import Bridge
from bridge.app.sweeper import read_freshness
from bridge.app.views import View, Views
from bridge.cli.terminal import badge, cell, clock, complain, console, print_table, remark, say, spelled


async def tell_freshness(bridge: Bridge) -> None:
    fresh = Views(bridge.profile.zone).freshness(await read_freshness(bridge.store), bridge.now())
    text = (
        f"{bridge.store.label}: swept to {spelled(fresh['swept_to'])}, newest alert {spelled(fresh['newest_alert'])}."
    )
    if fresh["stale"]:
        complain(f"STALE: this may be out of date. Is the worker running? {text}")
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


def print_chain(chain: View, zone: object) -> None:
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
