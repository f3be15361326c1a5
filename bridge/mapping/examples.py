"""Runs the examples in mapping files."""

from collections.abc import Iterator

import orjson

from bridge.core.model import MappedAlert
from bridge.mapping.mapper import Mapper


def failed_examples(mapper: Mapper) -> Iterator[str]:
    for name, mapping in mapper.mappings.types.items():
        for number, example in enumerate(mapping.examples):
            place = mapper.mappings.sources[name].place("examples", number)
            content = orjson.dumps({"message_type": name, "message_metadata": example.metadata})
            observations = mapper.observe(mapper.read(content, last_resort=0))
            results = [_result(observation.alert) for observation in observations if observation.alert]
            if len(results) != len(example.gives):
                yield f"{place}: expected {len(example.gives)} alarms, got {len(results)}"
            for expected, result in zip(example.gives, results, strict=False):
                for key, wanted in expected.model_dump(exclude_none=True).items():
                    if result[key] != (wanted.lower() if key == "severity" else wanted):
                        yield f"{place}: expected {key} {wanted!r}, got {result[key]!r}"


def _result(alert: MappedAlert) -> dict[str, str]:
    about = alert.about
    return {
        "element": about.address.element.name,
        "parameter": about.parameter_name,
        "index": about.address.index,
        "severity": alert.severity.name.lower(),
        "value": alert.reading.display,
    }
