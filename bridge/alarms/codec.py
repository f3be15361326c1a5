"""All JSON that the tables hold is written and read here.

A field is stored under its Python name unless `_STORED_AS` says otherwise, and a named tuple as an array. A test pins
every stored name, so to rename a field, list its old name here. A new field needs a default, and goes last in a named
tuple, so that what is stored already can still be read.
"""

import zlib
from collections.abc import Iterable
from functools import cache
from typing import Any

import orjson
from pydantic import ConfigDict, TypeAdapter, ValidationError

from bridge.alarms.model import Observation, Position, TimedMask
from bridge.alarms.runs import ReportedFinish, Run
from bridge.alarms.summary import Rank, TreeSummary
from bridge.alarms.tree import Phase, State
from bridge.common.language.words import Words
from bridge.common.validation import faults_in
from bridge.common.versions import FOLD_VERSION

_STORED_AS = {"alert": "report", "source": "alert"}
"""The stored names of those fields of an observation, and of its alert, that have another name in Python."""

# A question reads neither observations nor states, and should not wait for their readers to be built.
_OBSERVATIONS = TypeAdapter(
    list[Observation], config=ConfigDict(alias_generator=lambda name: _STORED_AS.get(name, name), defer_build=True)
)
_state_reader = cache(lambda: TypeAdapter(State))
decode_summary = TypeAdapter(TreeSummary).validator.validate_json
decode_phase = TypeAdapter(Phase).validate_json

_CURRENT_STATE = f'{{"fold":{FOLD_VERSION},'


def _json(value: Any) -> bytes:
    return orjson.dumps(value, default=list)


def _stored_fields(value: Any) -> dict[str, Any]:
    return {_STORED_AS.get(name, name): field for name, field in vars(value).items()}


def encode_observation(observation: Observation) -> bytes:
    fields = {name: value for name, value in _stored_fields(observation).items() if value is not None}
    if observation.alert:
        fields[_STORED_AS["alert"]] = _stored_fields(observation.alert)
    return _json(fields)


def join_observations(encoded: Iterable[bytes]) -> bytes:
    return b"[" + b",".join(encoded) + b"]"


def decode_observations(text: str | bytes) -> list[Observation]:
    """Raises `ValueError`, with the cause, if one is of an unknown kind or lacks what its kind calls for."""
    try:
        observations = _OBSERVATIONS.validate_json(text)
    except ValidationError as invalid:
        raise ValueError(faults_in(invalid.errors())[0].cause) from None
    for observation in observations:
        _ = observation.payload
    return observations


def encode_arrivals(observations: Iterable[Observation]) -> str:
    return _json([(*each.position, each.arrived) for each in observations]).decode()


def decode_arrivals(text: str) -> dict[Position, int]:
    return {Position(time, rank, identity): arrived for time, rank, identity, arrived in orjson.loads(text)}


def encode_state(state: State) -> str:
    return _json({"fold": FOLD_VERSION} | vars(state)).decode()


def is_current_state(text: str) -> bool:
    return text.startswith(_CURRENT_STATE)


def decode_state(text: str, *, any_version: bool = False) -> State | None:
    """None if it is damaged, or if another version of the fold saved it."""
    try:
        return _state_reader().validate_json(text) if any_version or is_current_state(text) else None
    except ValidationError:
        return None


def encode(value: TreeSummary | Rank | Phase | Run | ReportedFinish | TimedMask | Words | None) -> str:
    """The text of a column that holds one value. None is stored as empty text."""
    return _json(value).decode() if value else ""


def decode_rank(text: str | None) -> Rank | None:
    return Rank(*orjson.loads(text)) if text else None


def decode_run(text: str | None) -> Run | None:
    return Run(*orjson.loads(text)) if text else None


def decode_reported(text: str | None) -> ReportedFinish | None:
    return ReportedFinish(*orjson.loads(text)) if text else None


def decode_timed_mask(text: str) -> TimedMask:
    return TimedMask(*orjson.loads(text))


def decode_words(text: str) -> Words:
    return Words(**orjson.loads(text))


def pack(value: Any) -> bytes:
    """Compressed JSON, for long lists of ids and names, which shrink to a fraction."""
    return zlib.compress(_json(value))


def unpack(data: bytes) -> Any:
    return orjson.loads(zlib.decompress(data))
