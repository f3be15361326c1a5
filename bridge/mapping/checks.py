"""What `mapping check` looks for, beyond the mistakes that stop a file from loading."""

from collections.abc import Iterator
from dataclasses import replace
from difflib import get_close_matches

import orjson

from bridge.core.model import MappedAlert
from bridge.mapping.envelope import Fields
from bridge.mapping.loader import Mappings
from bridge.mapping.mapper import Mapper
from bridge.mapping.policy import Policy


def failed_examples(mapper: Mapper) -> Iterator[str]:
    """They are examples of the mappings alone."""
    without_policy = Mapper(replace(mapper.mappings, policy=Policy()), mapper.zone)
    for name, mapping in mapper.mappings.types.items():
        for number, example in enumerate(mapping.examples):
            place = mapper.mappings.sources[name].place("examples", number)
            content = orjson.dumps({"message_type": name, "message_metadata": example.metadata})
            observations = without_policy.observe(mapper.read(content, last_resort=0))
            results = [_result(observation.alert) for observation in observations if observation.alert]
            if len(results) != len(example.gives):
                yield f"{place}: expected {len(example.gives)} alarms, got {len(results)}"
            for expected, result in zip(example.gives, results, strict=False):
                for key, wanted in expected.model_dump(exclude_none=True).items():
                    if result[key] != (wanted.lower() if key == "severity" else wanted):
                        yield f"{place}: expected {key} {wanted!r}, got {result[key]!r}"


def likely_slips(mappings: Mappings) -> Iterator[str]:
    """Rules that are valid, and would never match. A name that one of the file's examples uses is taken as meant."""
    for name, built_in in mappings.built_in.items():
        mapping = mappings.types[name]
        source = mappings.sources[name]
        shown = [fields for example in mapping.examples for fields in _events_in(example.metadata, mapping.each)]
        fields = {*built_in.fields, *mapping.fields, *mapping.aliases, *(field for each in shown for field in each)}
        reasons = {code for alarm in built_in.alarms for code in alarm.reasons}
        meant = reasons | {str(each.get("reason")).upper() for each in shown}
        for number, alarm in enumerate(mapping.alarms):
            for code, reason in alarm.reasons.items():
                place = source.place("alarms", number, "reasons", code)
                if code not in meant and (near := get_close_matches(code, reasons, 1, cutoff=0.85)):
                    yield f"{place}: {code} is not a known reason. Is it {near[0]}? If it is right, give an example."
                for field in sorted({field for override in reason.overrides for field in override.when} - fields):
                    guess = "".join(f" Is it {near}?" for near in get_close_matches(field, fields, 1))
                    yield f"{place}: {name} has no field {field}.{guess} If it is right, list it under `fields`."


def new_reasons(mappings: Mappings) -> list[str]:
    """Those that Dataphin does not document."""
    known = {code for mapping in mappings.built_in.values() for alarm in mapping.alarms for code in alarm.reasons}
    alarms = (alarm for mapping in mappings.types.values() for alarm in mapping.alarms)
    return [code for alarm in alarms for code in alarm.reasons if code not in known]


def _events_in(metadata: Fields, each: str | None) -> list[Fields]:
    events = metadata.get(each or "")
    listed = events if isinstance(events, list) else []
    return [metadata, *(event for event in listed if isinstance(event, dict))]


def _result(alert: MappedAlert) -> dict[str, str]:
    about = alert.about
    return {
        "element": about.address.element.name,
        "parameter": about.parameter_name,
        "index": about.address.index,
        "severity": alert.severity.name.lower(),
        "value": alert.reading.display,
    }
