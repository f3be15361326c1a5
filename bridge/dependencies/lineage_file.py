"""Reads a CSV file with the columns `task` and `upstream`, as people and spreadsheets save it."""

import csv
import io
import json
import re
from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple

from bridge.core.errors import BadFile
from bridge.core.text import KEY_LENGTH, shorten

MAX_FILE_BYTES = 100 * 1024 * 1024
_ROWS_ABOVE_HEADER = 20
_TASK = re.compile(r"[^.]+\..+|n_\w+")
_ROUNDED = re.compile(r"[0-9](?:[.,][0-9]+)?e\+[0-9]+")


class _Header(NamedTuple):
    line: int
    delimiter: str
    task: int
    upstream: int
    width: int


def read_lineage(content: bytes, name: str) -> dict[str, list[str]]:
    """The tasks that read each task or data source, all in lower case."""
    if len(content) > MAX_FILE_BYTES:
        raise BadFile(f"{name} is over 100 MiB")
    lines = io.StringIO(_decoded(content, name), newline=None).readlines()
    header = _find_header(lines, name)
    rows = csv.reader(lines[header.line :], delimiter=header.delimiter, skipinitialspace=True, strict=True)
    feeds: dict[str, set[str]] = defaultdict(set)
    try:
        for row in rows:
            if edge := _edge(row, header):
                feeds[edge.upstream].add(edge.task)
    except (ValueError, csv.Error) as error:
        raise BadFile(f"{name}, line {header.line + rows.line_num}: {error}. Nothing was imported.") from None
    return {upstream: sorted(feeds[upstream]) for upstream in sorted(feeds)}


def _decoded(content: bytes, name: str) -> str:
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(error.encoding).count("\n") + 1
        raise BadFile(f'{name}, line {line}, is not UTF-8 text. In Excel, save it as "CSV UTF-8".') from None


def _cells(row: list[str]) -> list[str]:
    return [cell.strip().strip("\ufeff\u200b").casefold() for cell in row]


def _find_header(lines: list[str], name: str) -> _Header:
    for number, line in enumerate(lines[:_ROWS_ABOVE_HEADER], 1):
        for delimiter in ",;\t|":
            with suppress(ValueError, csv.Error):
                cells = _cells(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []))
                if cells.count("task") == cells.count("upstream") == 1:
                    return _Header(number, delimiter, cells.index("task"), cells.index("upstream"), len(cells))
    raise BadFile(f"{name} has no header line with one column `task` and one column `upstream`")


class _Edge(NamedTuple):
    task: str
    upstream: str


def _edge(row: list[str], header: _Header) -> _Edge | None:
    """None for an empty row, a task with nothing upstream, or the header again, as in two files that were joined."""
    cells = _cells(row)
    if any(cells[header.width :]):
        raise ValueError("it has more cells than the header; give each upstream a line of its own")
    cells += [""] * (header.width - len(cells))
    edge = _Edge(cells[header.task], cells[header.upstream])
    if edge in (("", ""), ("task", "upstream")):
        return None
    if not _TASK.fullmatch(edge.task) or _ROUNDED.fullmatch(edge.task):
        raise ValueError(f"the task {shorten(edge.task, 50)!r} is neither project.name nor a node id such as n_123")
    if _ROUNDED.fullmatch(edge.upstream):
        raise ValueError(f"a spreadsheet has rounded the id {edge.upstream}; format that column as text")
    if len(edge.task) > KEY_LENGTH or len(edge.upstream) > KEY_LENGTH or re.search("[,;\x00-\x1f]", "".join(edge)):
        raise ValueError(f"a cell must hold one name, of up to {KEY_LENGTH} printable characters")
    return edge if edge.upstream else None
