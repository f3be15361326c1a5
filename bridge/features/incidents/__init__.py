"""Groups alarms by their probable cause. See docs/causes.md."""

from bridge.features.incidents.tables import TABLES
from bridge.shell.features import Feature, Panel

FEATURE = Feature(
    __name__,
    tables=TABLES,
    commands={
        Panel.ASK: {"incidents": "listing.INCIDENTS"},
        Panel.CAUSES: {
            "lineage import": "lineage.changing.import_lineage",
            "lineage show": "lineage.relatives.LINEAGE",
            "lineage remove": "lineage.changing.REMOVE",
        },
    },
    groups={"lineage": "What depends on what."},
    routes=["lineage.upload.router", "views.router"],
    annotators=["hints.Hints"],
    exported=TABLES,
)
