"""What is known of one alarm?"""

from dataclasses import dataclass

from pydantic import BaseModel, ConfigDict, Field

from bridge.core import tables
from bridge.core.correlation.incidents import Incident, holding
from bridge.core.model import Kind, Observation
from bridge.core.summary import Summary
from bridge.journal.heads import read_head
from bridge.journal.replay import latest_observations
from bridge.query.json_forms import Json, JsonForms
from bridge.query.reader import Reader
from bridge.query.records import RECORD_COLUMNS, Particulars, StoredRecord, fill_in_owners, stored_record
from bridge.query.roots import RootText, find_root
from bridge.store.database import Database


class AlarmOptions(BaseModel):
    model_config = ConfigDict(extra="forbid")

    limit: int | None = Field(None, ge=1, description="At most this many of the latest records, and of the alerts.")


class AlarmRequest(AlarmOptions):
    root: RootText


@dataclass
class AlarmDetail:
    """Records and alerts are oldest first. An information event has one record and no tree."""

    tree: Summary | None
    records: list[StoredRecord]
    particulars: Particulars
    alerts: list[Observation]
    incidents: list[Incident]

    def json(self, forms: JsonForms) -> Json:
        return {
            "alarm": self.tree and forms.alarm(self.tree),
            "records": [forms.record(record) for record in self.records],
            **vars(self.particulars),
            "alerts": [forms.alert(observation) for observation in self.alerts],
            "incidents": [forms.incident(incident) for incident in self.incidents],
        }


async def ask_alarm(reader: Reader, request: AlarmRequest) -> AlarmDetail:
    db = reader.db
    found = await find_root(db, request.root)
    if (tree := found.tree) is None:
        return AlarmDetail(None, [found.newest], found.particulars, alerts=[], incidents=[])
    rows = await db.store.read(tables.ALARM, (tree.root,), descending=True, limit=request.limit, columns=RECORD_COLUMNS)
    records = [stored_record(row) for row in reversed(rows)] or [found.newest]
    await fill_in_owners(db.store, records)
    alerts = await _alerts_behind(db, tree, request.limit)
    # A closed tree's incidents are those of its last moment.
    moment = tree.ended and max(db.horizon() + 1, min(tree.ended - 1, db.now()))
    return AlarmDetail(
        tree=tree,
        records=records,
        particulars=_latest(alerts) or found.particulars,
        alerts=alerts,
        incidents=holding(tree.root, await reader.incidents(moment)),
    )


def _latest(alerts: list[Observation]) -> Particulars | None:
    """A repeat leaves no record, so the newest record's values may be long out of date."""
    if not (alerts and (alert := alerts[-1].alert)):
        return None
    about = alert.about
    return Particulars(about.message, about.runbook, about.key_point, dict(about.properties), dict(about.urls))


async def _alerts_behind(db: Database, tree: Summary, limit: int | None) -> list[Observation]:
    def belongs(each: Observation) -> bool:
        if each.kind is Kind.RAISE:
            return tree.opened <= each.time and each.position <= tree.last_raise
        return each.kind is Kind.FINISH and each.time == tree.ended

    head = await read_head(db.store, tree.alarm)
    return await latest_observations(db.store, head, belongs, since=tree.opened, limit=limit)
