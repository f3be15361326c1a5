"""The `rejects` commands."""

from bridge.cli import mappers, wiring
from bridge.cli.inputs import ReceivedAt, RejectNotices, report_tally
from bridge.cli.options import AsJson
from bridge.cli.output.terminal import print_json, print_table, progress, say
from bridge.cli.output.times import Times
from bridge.cli.settings import Settings
from bridge.ingest.redrive import redrive
from bridge.ingest.rejects import Reject, list_rejects
from bridge.query.json_forms import Json, JsonForms


async def list_all(settings: Settings, as_json: AsJson = False) -> None:
    """List the messages that could not be read, newest first."""
    async with wiring.open_db(settings) as db:
        rejects = await list_rejects(db.store)
    times = Times(db.zone)
    if as_json:
        print_json([_listed(reject, JsonForms(db.zone)) for reject in rejects])
    elif rejects:
        rows = ([times.short(each.noted), each.origin, each.cause] for each in rejects)
        print_table([times.heading("Noted"), "Origin", "Cause"], rows)
    else:
        say("No rejects.")


def _listed(reject: Reject, forms: JsonForms) -> Json:
    return {"id": reject.id, "noted": forms.time(reject.noted), "origin": reject.origin, "cause": reject.cause}


async def try_again(settings: Settings, received_at: ReceivedAt = None, as_json: AsJson = False) -> int:
    """Try the rejects again, once their cause is mended."""
    async with wiring.open_db(settings) as db:
        intake = await mappers.intake_for(db, settings, "redrive", RejectNotices(), received_at=received_at)
        with progress() as report:
            await redrive(intake, report)
    return report_tally(intake.tally, as_json)
