"""`verify`, and `export` into `ingest`, without the command line."""

from bridge.ingest.intake import Intake
from bridge.ingest.load import start_load
from bridge.mapping.files import Message
from bridge.upkeep.export import Restore, export_lines
from bridge.upkeep.verify import Verifier
from tests.support.stores import default_mapper


def quietly(*_):
    pass


async def faults(bridge, repair=False):
    return [fault async for fault in Verifier(bridge, repair=repair).faults(quietly)]


async def restore(source, target):
    with start_load(Intake(target, default_mapper(), "test")) as load:
        restoring = Restore(load, ())
        async for line in export_lines(source, quietly):
            await restoring.add(Message(line, "export"))
        restoring.check_whole()
        await load.finish()
