"""Declares the hand-over's command, route and page."""

from dataclasses import replace
from functools import partial
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from bridge.alarms.reading.alarm_results import AlarmResult
from bridge.alarms.reading.results import Result, Time, read
from bridge.common.language.translate import CHINESE, ENGLISH
from bridge.features.handover.handover import HandoverRequest, ask_handover
from bridge.features.handover.terminal import print_handover
from bridge.features.incidents.results import IncidentResult
from bridge.features.oncall.listing import OnCallResult
from bridge.features.silences.listing import SilenceResult
from bridge.features.tickets.listing import TicketResult
from bridge.shell.cli.asking import JsonOutput
from bridge.shell.cli.operations import run_operation
from bridge.shell.operation import Operation
from bridge.shell.settings import Settings
from bridge.shell.view import FILTERS, TabGroup, View


class HandedIncidentResult(IncidentResult):
    owners: list[str]
    comment: Annotated[str, BeforeValidator(lambda last: last.text if last else "")] = read("last_comment")
    comment_by: str | None = read("last_comment.user")
    comment_time: Time | None = read("last_comment.time")


class HandoverResult(Result):
    since: Time
    until: Time = read("now")
    incidents: list[HandedIncidentResult]
    unowned: list[AlarmResult]
    unconfirmed: list[AlarmResult]
    tickets: list[TicketResult]
    silences: list[SilenceResult]
    on_call: list[OnCallResult] | None


class HandoverOutput(JsonOutput):
    markdown: bool = Field(False, description="Print text to paste into a chat.")
    language: Literal["en", "zh"] = Field("en", description="The language of the text.")


HANDOVER = Operation(
    request=HandoverRequest,
    function=ask_handover,
    result=HandoverResult,
    routes=["GET /handover"],
    wants_all_open=lambda _: True,
    text=print_handover,
    view=View("/handover", "Hand-over", TabGroup.SHIFT, FILTERS, costly=True, template="handover.html"),
)


async def handover(settings: Settings, request: HandoverRequest, output: HandoverOutput) -> int:
    language = CHINESE if output.language == "zh" else ENGLISH
    printing = replace(HANDOVER, text=partial(print_handover, markdown=output.markdown, language=language))
    return await run_operation(printing, settings, request, output)


handover.__doc__ = ask_handover.__doc__
