"""How DataMiner's keys are spelled."""

from dataclasses import dataclass

EVERYTHING = "-1_-1_-1_-1"
"""The `timetrace` key that every record is filed under."""


@dataclass(slots=True)
class AlarmParts:
    agent: int
    element: int
    parameter: int
    index: str


def alarm_key(agent: int, element: int, parameter: int, index: str) -> str:
    return f"{agent}_{element}_{parameter}_{index}"


def split_alarm_key(key: str) -> AlarmParts:
    agent, element, parameter, index = key.split("_", 3)
    return AlarmParts(int(agent), int(element), int(parameter), index)


def entity_key(agent: int, entity: int) -> str:
    """The `timetrace` key of an element or a service."""
    return alarm_key(agent, entity, parameter=-1, index="-1")


def record_key(agent: int, number: int) -> str:
    """A record's id. That of a tree's first record is the tree's root."""
    return f"{agent}_{number}"


def parameter_in(key: str) -> int:
    return int(key.split("_", 3)[2])


def element_in(key: str) -> int:
    return int(key.split("_", 2)[1])
