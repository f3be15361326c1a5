"""What may be kept of a message that was rejected.

Its form is unknown, so field names cannot be relied on: whatever is shaped like a phone or an address is masked.
"""

import json
import re
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC
from typing import Any

from bridge.mapping.envelope import MAX_BYTES, Unreadable, open_envelope, parse, unquoted
from bridge.mapping.recipients import Aliases, is_recipient, mentions_recipient, scrubbed

MASK = "***"

_NOT_TEXT = re.compile("[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_WORD = re.compile(r"""[^\s"'<>,;{}\[\]]+""")
# An address's @, however it is escaped; or a run that is long enough to be Base64.
_ADDRESS_OR_ENCODED = re.compile(r"[@＠]|%(?:25)*40|\\u0040|&#(?:64|x40)|&commat|[A-Za-z0-9+/]{24}")
_DIGITS = re.compile(
    r"(?P<date>\b20\d\d[-/]\d\d[-/]\d\d(?:[ T]\d\d:\d\d(?::\d\d)?)?\b)|\d(?:(?:[-. ()+]|%20){0,3}\d){6,}"
)
# Dataphin's own ids and times look like phones, and a reject that has lost them could not be driven again.
_DATAPHINS = re.compile(
    r"received_at|cur_value|thresh+old|(?:baseline_)?bizdate|(?:notify|due|execute_start)_time"
    r"|(?:current_key_)?(?:event|node|instance|project|baseline|api|rule|object|detail)_\w*?(?:id|name|url)"
)


def fit_to_keep(content: bytes, aliases: Aliases) -> bytes:
    """Of an alert, what an accepted one keeps. Of other text, a masked copy. Of anything else, nothing."""
    with suppress(Unreadable):
        alert, _ = open_envelope(content, aliases, UTC)
        return _json(vars(alert) | {"received_at": _masked("received_at", parse(content).get("received_at"))})
    private = {key for name, keys in aliases.items() if is_recipient(name) for key in keys}
    with suppress(Unreadable, RecursionError):
        if isinstance(body := parse(content), dict | list):
            return _json(_masked("", body, private))
    text = content[:MAX_BYTES].decode(json.detect_encoding(content), "replace")
    return b"" if _NOT_TEXT.search(text) else _masked_text(scrubbed(text)).encode(errors="replace")[:MAX_BYTES]


def _masked(name: str, value: Any, private: Collection[str] = ()) -> Any:
    if isinstance(value, str):
        if _DATAPHINS.fullmatch(name):
            return scrubbed(value) if mentions_recipient(value) else value
        if not isinstance(inner := unquoted(value), dict | list):
            return _masked_text(scrubbed(value) if mentions_recipient(value) else value)
        value = inner
    if isinstance(value, list):
        return [_masked(name, item, private) for item in value]
    if isinstance(value, dict):
        kept = (key for key in value if not is_recipient(key) and key not in private)
        return {_masked_text(key): _masked(key, value[key], private) for key in kept}
    return value


def _masked_text(text: str) -> str:
    text = _WORD.sub(lambda word: MASK if _ADDRESS_OR_ENCODED.search(word[0]) else word[0], text)
    return _DIGITS.sub(lambda digits: digits["date"] or MASK, text)


def _json(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")[:MAX_BYTES]
