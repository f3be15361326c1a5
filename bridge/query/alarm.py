"""What is known of one alarm?"""

from dataclasses import dataclass

from pydantic import BaseModel

from bridge.core import tables
from bridge.core.correlation.incidents import Incident, holding
from bridge.core.model import Kind, Observation, start_of
from bridge.core.summary import Summary
from bridge.journal.heads import read_head
from bridge.journal.replay import replay
from bridge.query.json_forms import Json, JsonForms
from bridge.query.reader import Reader
from bridge.query.records import RECORD_COLUMNS, Particulars, StoredRecord, stored_record
from bridge.query.roots import RootText, find_root
from bridge.store.database import Database


class AlarmRequest(BaseModel):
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
    rows = await db.store.read(tables.ALARM, (tree.root,), columns=RECORD_COLUMNS)
    alerts = await _alerts_behind(db, tree)
    # A closed tree's incidents are those of its last moment.
    moment = tree.ended and max(db.horizon() + 1, min(tree.ended - 1, db.now()))
    return AlarmDetail(
        tree=tree,
        records=[stored_record(row) for row in rows] or [found.newest],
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


async def _alerts_behind(db: Database, tree: Summary) -> list[Observation]:
    stored = await replay(db, await read_head(db.store, tree.alarm), since=start_of(tree.opened))
    return [
        each
        for each in stored.observations
        if (each.kind is Kind.RAISE and tree.opened <= each.time and each.position <= tree.last_raise)
        or (each.kind is Kind.FINISH and each.time == tree.ended)
    ]
