"""The main job's tables. Each feature declares its own in its folder. See docs/tables.md."""

from bridge.store.table import columns_of, declare

TYPES = {
    "alarmproperty": columns_of("name text, value text, type int, owner text, access int"),
    "servicereference": columns_of("agent int, service int"),
    "alarmid": columns_of("agent int, alarm bigint"),
    "interfacereference": columns_of("agent int, interface int, name text"),
    "hyperlink": columns_of("name text, url text"),
    "correlationreference": columns_of("alarm text, role text"),
    "dveproperty": columns_of("name text, value text"),
    "virtualfunctionreference": columns_of("id text"),
}


_IR = "ir list<interfacereference>"
_VF = "vf list<virtualfunctionreference>"

# DataMiner's tables.
ALARM = declare("alarm", "r; ai", unset=f"{_IR}, {_VF}", record_prefix="")
ACTIVE_ALARMS = declare("activealarms", "di ei; r a", unset=f"{_IR}, {_VF}", record_prefix="")
TIMETRACE = declare(
    "timetrace",
    "i; t u",
    "i text, t timestamp, u timeuuid, a alarmid, d int, e int, na boolean, p int, s int, st int, x text",
    unset=f"ss list<int>, ta list<alarmid>, ts int, tt{_IR}, tt{_VF}",
    record_prefix="tt",
)
INFO = declare("info", "r; a", unset=_VF, record_prefix="")
INFOTRACE = declare("infotrace", "tti; at a", "tti text", unset=_VF, record_prefix="")
ELEMENT_DATA = declare("elementdata", "d e; p i", "d int, e int, p int, i text, v text, vu text")
DATA = declare(
    "data",
    "d ei p i w; t u",
    "d int, ei int, p int, i text, w int, t timestamp, u timeuuid, e int, s int, v double, vd text",
    unset="m double, md text, x double, xd text",
)
DATA_POINTS = declare("datapoints", "d e; p w i", "d int, e int, p int, w int, i text")


# Ours, and like DataMiner's a function of the journal.
OPEN_TREES = declare(
    "open_trees",
    "shard; root",
    "shard int, root text, alarm text, due timestamp, standing text, team text, rank text, summary text",
)
CLOSED_TREES = declare("closed_trees", "day shard; root", "day int, shard int, root text, alarm text, summary text")
ONSETS = declare(
    "onsets",
    "day; time root trait",
    "day int, time timestamp, root text, trait text, alarm text, subject text, run text, scope text",
)
FINISHES = declare(
    "finishes", "day; time alarm", "day int, time timestamp, alarm text, run text, scope text, reported text"
)
RECENT_FINISHES = declare(
    "recent_finishes", "day; name time alarm", "day int, name text, time timestamp, alarm text, run text, scope text"
)
DEADLINES = declare("deadlines", "day; time alarm", "day int, time timestamp, alarm text, expected text")
PHASES = declare("phases", "root; number", "root text, number int, time timestamp, alarm text, phase text")
WORDINGS = declare("wordings", "root; number", "root text, number bigint, time timestamp, alarm text, wording text")
IGNORED = declare("ignored", "day; alarm", "day int, alarm text, alerts int")
TIMED_MASKS = declare("timed_masks", "shard; alarm", "shard int, alarm text, until timestamp, mask text")

# The recorded facts. docs/architecture.md works through the journal's columns.
JOURNAL = declare(
    "journal",
    "alarm; revision",
    "alarm text, revision int, stamp bigint, expires timestamp, follows timestamp, latest timestamp,"
    "late boolean, arrivals text, base text, observations text",
)
CLAIMS = declare("claims", "shard; name", "shard int, name text, revision text")
HEADS = declare(
    "heads", "shard; alarm", "shard int, alarm text, revision int, stamp bigint, expires timestamp, state text"
)
REGISTRY = declare("registry", "shard; id", "shard int, id int, key text")
SILENCES = declare("silences", "log; number", "log text, number int, stored timestamp, fact text")
SYNCED_RUNS = declare(
    "synced_runs",
    "day; element instance ended",
    "day int, element int, instance text, ended timestamp, started bigint, name text, scope text, expires timestamp",
)


# Shared by many alarms; the row with the latest event time wins.
NAMES = declare(
    "names",
    "shard; folded id",
    "shard int, folded text, id int, name text, type text, service boolean, scope text, parent int, seen timestamp",
)

# These do not follow from the recorded facts, so `verify` does not check them.
REJECTS = declare(
    "rejects", "shard; id", "shard int, id text, noted timestamp, arrived bigint, origin text, cause text, content blob"
)
NOTES = declare("notes", "topic; name", "topic text, name text, value text")
REPLACED_ROOTS = declare("replaced_roots", "root; alarm", "root text, alarm text, time timestamp")
LEASES = declare("leases", "job; term", "job text, term bigint, holder text, until timestamp")

DATAMINER = [ALARM, ACTIVE_ALARMS, TIMETRACE, INFO, INFOTRACE, ELEMENT_DATA, DATA, DATA_POINTS]
SUMMARIES = [
    OPEN_TREES,
    CLOSED_TREES,
    ONSETS,
    FINISHES,
    RECENT_FINISHES,
    DEADLINES,
    PHASES,
    WORDINGS,
    IGNORED,
    TIMED_MASKS,
]
FOLDED = DATAMINER + SUMMARIES
HISTORY = [
    ALARM,
    TIMETRACE,
    INFO,
    INFOTRACE,
    DATA,
    CLOSED_TREES,
    ONSETS,
    FINISHES,
    DEADLINES,
    PHASES,
    WORDINGS,
    JOURNAL,
]
"""The rows of these tables are nearly never changed, and all expire."""
FACTS = [JOURNAL, CLAIMS, HEADS, REGISTRY, SILENCES, SYNCED_RUNS]
MAIN_TABLES = [*FOLDED, *FACTS, NAMES, REJECTS, NOTES, REPLACED_ROOTS, LEASES]
