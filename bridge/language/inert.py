"""Keeps users' text plain text in a chat: no markup, mention or link in it comes alive."""

import re

_BREAK = "\u2060"  # It has no width, and does not let the line wrap.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_LINK = re.compile(r"(?i)(?<=:)(?=//)|(?<=\bwww)(?=\.)")
_MARKUP = re.compile(r"[\\`*_~\[\]#|!&]")
_LOOKALIKES = str.maketrans({"@": "＠", "<": "‹"})


def inert(text: str) -> str:
    """On one line. `>` stays, since it only means something at a line's start, or after `<`."""
    return _LINK.sub(_BREAK, _CONTROL.sub(" ", text)).translate(_LOOKALIKES)


def inert_markdown(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", inert(text))
