"""A YAML file that can say on which line something stands."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML, MappingNode, SequenceNode
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from bridge.core.errors import BridgeError
from bridge.mapping.envelope import MAX_BYTES, MAX_DEPTH

_MAX_VALUES = 100_000

Model = TypeVar("Model", bound=BaseModel)
Steps = tuple[str | int, ...]


class MappingError(BridgeError):
    """A mistake in a mapping file, with its file and line."""


@dataclass
class Source:
    """Every scalar stays text, so that `007` and `no` match what an alert says."""

    path: Path
    document: dict[str, Any] = field(default_factory=dict)
    lines: dict[Steps, int] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> "Source":
        if path.stat().st_size > MAX_BYTES:
            raise MappingError(f"{path}:1: the file is over 1 MiB")
        try:
            root = YAML(typ="base").compose(path.read_bytes())
        except MarkedYAMLError as error:
            problem = "put a value that starts with * in quotes" if "alias" in str(error.problem) else error.problem
            raise MappingError(f"{path}:{error.problem_mark.line + 1}: {problem}") from None
        except YAMLError:
            raise MappingError(f"{path}:1: the file is not UTF-8 text") from None
        except RecursionError:
            raise MappingError(f"{path}:1: the file is nested over {MAX_DEPTH} deep") from None
        if not isinstance(root, MappingNode):
            raise MappingError(f"{path}:1: expected keys, each with a colon after it")
        source = cls(path)
        source.document = source._value(root, (), 0)
        return source

    def _value(self, node: Any, steps: Steps, line: int) -> Any:
        if steps in self.lines:
            raise MappingError(f"{self.path}:{line + 1}: {steps[-1]} is given twice")
        self.lines[steps] = line + 1
        # Anchors let a small file stand for a huge one.
        if len(steps) > MAX_DEPTH or len(self.lines) > _MAX_VALUES:
            raise MappingError(f"{self.place(*steps)}: over {MAX_DEPTH} levels or {_MAX_VALUES:,} values")
        if isinstance(node, MappingNode):
            return {
                str(key.value): self._value(value, (*steps, str(key.value)), key.start_mark.line)
                for key, value in node.value
            }
        if isinstance(node, SequenceNode):
            return [self._value(item, (*steps, n), item.start_mark.line) for n, item in enumerate(node.value)]
        return node.value

    def place(self, *steps: str | int) -> str:
        while steps not in self.lines:
            steps = steps[:-1]
        return f"{self.path}:{self.lines[steps]}"

    def validated(self, model: type[Model], secret_under: Collection[str] = ()) -> Model:
        """An unknown key under one of those is not quoted: after a slip of the pen, it may be a secret."""
        try:
            return model.model_validate(self.document)
        except ValidationError as invalid:
            faults = []
            for error in invalid.errors():
                cause = "not a known key" if error["type"] == "extra_forbidden" else error["msg"]
                steps = error["loc"]
                if error["type"] == "extra_forbidden" and (
                    steps[0] in secret_under or (secret_under and len(steps) == 1)
                ):
                    steps = steps[:-1]
                where = ".".join(step for step in steps if isinstance(step, str))
                faults.append(": ".join(filter(None, [self.place(*error["loc"]), where, cause])))
            raise MappingError("\n".join(faults).replace("Value error, ", "")) from None
