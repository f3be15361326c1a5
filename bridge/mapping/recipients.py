"""Keeps a recipient's phone, e-mail and other details out of everything that the bridge writes."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

Aliases = Mapping[str, Sequence[str]]

_VALUE = r"""\\+"(?:[^\\]|\\+[^\\"])*+(?:\\+")?|"(?:[^"\\]|\\.)*+"?|'[^']*+'?|\[[^\]]*+\]?|\{[^}]*+\}?|[^,&}\s"\\]*+"""


def is_recipient(name: str) -> bool:
    return name[:9].lower() == "receiver_" and name.lower() != "receiver_message"


def scrubbed(text: str, others: Collection[str] = ()) -> str:
    """Removes the fields from JSON, however often quoted, and blanks them in broken JSON or a form."""
    if text.lstrip().startswith(("{", "[", '"')):
        try:
            return json.dumps(_without(json.loads(text, parse_float=str), others), ensure_ascii=False)
        except (ValueError, RecursionError):
            pass
    names = "|".join([r"receiver_(?!message\b)[\w-]{1,64}", *map(re.escape, others)])
    return re.sub(rf"""(?i)\b({names})(\\*+["']?\s*+[:=]\s*+)(?:{_VALUE})""", r"\1\2null", text)


def _without(value: Any, others: Collection[str]) -> Any:
    if isinstance(value, dict):
        return {
            key: _without(item, others) for key, item in value.items() if not is_recipient(key) and key not in others
        }
    if isinstance(value, list):
        return [_without(item, others) for item in value]
    suspect = isinstance(value, str) and any(name in value for name in ("eceiver_", *others))
    return scrubbed(value, others) if suspect else value


def without_recipient(content: bytes, aliases: Aliases) -> bytes:
    """What may be kept of a message that was rejected."""
    others = [other for name, keys in aliases.items() if is_recipient(name) for other in keys]
    encoding = json.detect_encoding(content)
    text = content.decode(encoding, "surrogateescape" if encoding.startswith("utf-8") else "replace")
    return scrubbed(text, others).encode(errors="backslashreplace")
