"""The `doctor` command. It is no `Operation`, since that is given an open store, and this must answer without one."""

from pydantic import Field

from bridge.common.errors import UsageError
from bridge.features.doctor.findings import Checkup, Verdict
from bridge.shell.cli.asking import JsonOutput
from bridge.shell.cli.options import FAILED
from bridge.shell.cli.terminal import cell, print_json, print_table, say
from bridge.shell.operation import Request
from bridge.shell.settings import ServeSettings

_STYLES = {Verdict.OK: "green", Verdict.SKIPPED: "dim", Verdict.ADVICE: "yellow", Verdict.WRONG: "bold red"}


class DoctorRequest(Request):
    send: bool = Field(False, description="Send each receiver a test message, and try --url. It rings nobody.")
    ask_dataphin: bool = Field(False, description="Try the key's rights, with calls that only read.")
    report: bool = Field(
        False, description="Print only how real alerts differ from the mappings, with no names or values."
    )


async def doctor(request: DoctorRequest, output: JsonOutput, settings: ServeSettings) -> int:
    """Check the whole set-up, and say what to do. Sends nothing unless asked. Exits 1 if anything is wrong."""
    from bridge.features.doctor.examination import Examination, write_report

    if request.report and (request.send or request.ask_dataphin):
        raise UsageError("--report sends nothing, so give it without --send and --ask-dataphin")
    if request.report:
        print((await write_report(settings)).model_dump_json(indent=2))
        return 0
    checkup = await Examination(settings, sends=request.send, asks_dataphin=request.ask_dataphin).run()
    if output.json_:
        print_json(checkup.model_dump())
    else:
        _print(checkup)
    return 0 if checkup.ok else FAILED


def _print(checkup: Checkup) -> None:
    rows: list[list[object]] = []
    for each in checkup.findings:
        rows.append([cell(each.verdict, _STYLES[each.verdict]), each.area, each.text])
        if each.remedy:
            rows.append(["", "", cell(f"→ {each.remedy}", "dim")])
    print_table(["", "", ""], rows)
    verdicts = [each.verdict for each in checkup.findings]
    say(f"Wrong: {verdicts.count(Verdict.WRONG)}. Worth a look: {verdicts.count(Verdict.ADVICE)}.", "bold")
