"""Answers as plain data: the JSON of both the command line and the API. Ids are text, since they pass 2^53."""

from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import Any

import orjson

from bridge.core.correlation.incidents import Incident
from bridge.core.model import Observation, Severity
from bridge.core.summary import Summary
from bridge.core.tree import RecordType, Status
from bridge.engine.sweep import Freshness
from bridge.query.alarm import Detail
from bridge.store.base import Stored

View = dict[str, Any]

# The columns of the CSV forms.
ALARM_FIELDS = (
    *("root", "severity", "element", "element_type", "parameter", "index", "value", "reason", "project", "services"),
    *("opened", "last_seen", "count", "owner", "masked", "comment"),
)
RECORD_FIELDS = (
    *("time", "severity", "type", "status", "element", "parameter", "index", "value", "reason", "user", "comment"),
    *("root", "root_time", "id"),
)


@dataclass
class Views:
    zone: tzinfo

    def time(self, seconds: int | None) -> str | None:
        return None if seconds is None else datetime.fromtimestamp(seconds, self.zone).isoformat()

    def alarm(self, tree: Summary) -> View:
        return {
            "root": tree.root,
            "severity": tree.severity.label,
            "element": tree.element,
            "element_type": tree.element_type,
            "parameter": tree.parameter,
            "index": tree.index,
            "value": tree.value,
            "message_type": tree.message_type,
            "reason": tree.reason,
            "project": tree.project,
            "services": [name for _, name in tree.services],
            "opened": self.time(tree.opened),
            "last_seen": self.time(tree.last_seen),
            "count": tree.count,
            "owner": tree.owner,
            "masked": tree.masked,
            "masked_until": self.time(tree.masked_until),
            "comment": tree.comment,
            "ended": self.time(tree.ended),
            "ending": tree.ending,
        }

    def incident(self, incident: Incident, most: int | None = None) -> View:
        """With `most`, only the cause and that many of its effects."""
        edges = incident.edges[:most]
        return {
            "id": incident.id,
            "severity": incident.worst.severity.label,
            "cause": incident.cause and self.alarm(incident.cause),
            "alarms": [self.alarm(tree) for tree in Incident(incident.id, incident.cause, edges).alarms],
            "links": [
                {
                    "cause": cause if incident.cause or cause != incident.id else None,
                    "effect": effect.root,
                    "kind": evidence.kind,
                    "evidence": evidence.wording.format_map(evidence.facts),
                }
                for cause, effect, evidence in edges
            ],
        }

    def record(self, record: Stored) -> View:
        return {
            "id": record["a"],
            "root": record["r"],
            "time": self.time(record["at"]),
            "root_time": self.time(record["rt"]),
            "type": RecordType(record["t"]).label,
            "severity": Severity(record["s"]).label,
            "status": Status(record["st"]).name.capitalize(),
            "element": record["en"],
            "parameter": record["pn"],
            "index": record["d"],
            "value": record["dv"],
            "message_type": record["ce"],
            "reason": record["ci"],
            "user": record["o"],
            "comment": record["u"],
        }

    def alert(self, observation: Observation) -> View:
        report = observation.report
        assert report
        return {
            "time": self.time(observation.time),
            "arrived": self.time(observation.arrived),
            "reason": report.about.reason,
            "value": report.reading.display,
            **orjson.loads(report.alert),
        }

    def detail(self, detail: Detail) -> View:
        return self.chain(detail) | {
            "alerts": [self.alert(observation) for observation in detail.alerts],
            "incidents": [self.incident(incident) for incident in detail.incidents],
        }

    def chain(self, detail: Detail) -> View:
        chain = detail.chain
        return {
            "alarm": chain.summary and self.alarm(chain.summary),
            "records": [self.record(record) for record in chain.records],
            **vars(detail.latest),
        }

    def freshness(self, freshness: Freshness, now: int) -> View:
        return {
            "stale": freshness.stale(now),
            "swept_to": self.time(freshness.swept_to),
            "newest_alert": self.time(freshness.newest_alert),
        }
