"""The environment variables: those that nothing reads, and those that a running server has not taken up."""

import re
import socket
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from difflib import get_close_matches
from os import fsdecode
from pathlib import Path

from bridge.features.doctor.findings import Area, Finding, advice, wrong
from bridge.shell.settings import ServeSettings

_PREFIX = "BRIDGE_"
_SETTINGS = {f"{_PREFIX}{name.upper()}": "--" + name.replace("_", "-") for name in ServeSettings.model_fields}
"""The flag of each variable that is a setting."""
_OF_SINGLE_COMMANDS = ("HOST", "PORT", "USER", "SESSION_TIMEOUT", "METRICS_HOST", "METRICS_PORT")
KNOWN_VARIABLES = {*_SETTINGS, *(f"{_PREFIX}{name}" for name in _OF_SINGLE_COMMANDS)}


def variables_in(routes: Path | None) -> set[str]:
    """A file that cannot be read is a finding of the routes' own check."""
    with suppress(OSError):
        return set(re.findall(r"\$\{?(\w+)", routes.read_text(errors="replace"))) if routes else set()
    return set()


def spelling_findings(environment: Mapping[str, str], of_routes: set[str]) -> Iterator[Finding]:
    """A setting that is misspelt is passed over in silence, and what it was to turn on stays off."""
    for name in sorted(environment.keys() - of_routes):
        if name.startswith(_PREFIX) and name.upper() not in KNOWN_VARIABLES:
            likely = get_close_matches(name, KNOWN_VARIABLES, n=1, cutoff=0.8)
            remedy = f"Did you mean {likely[0]}?" if likely else "docs/production.md lists the settings."
            yield advice(Area.SERVER, f"{name} is set, and is no setting of the bridge's.", remedy)


def restart_findings(writers: Iterable[str], environment: Mapping[str, str], of_routes: set[str]) -> Iterator[Finding]:
    """A server keeps the variables that it started with, so a test from here can pass while its messages fail.

    Only names are shown. It compares with each `serve` on this machine whose environment this user may read.
    """
    for writer in writers:
        local = re.fullmatch(rf"serve on {re.escape(socket.gethostname())} \((\d+)\)", writer)
        if local is None:
            continue
        try:
            theirs = _settings_of(Path("/proc", local[1]))
        except OSError:
            continue
        # Two spellings of the store's address lead to one store, or this server would not be listed in it.
        compared = environment.keys() & {*_SETTINGS, *of_routes} - {f"{_PREFIX}STORE"}
        differing = sorted(name for name in compared if theirs.get(name, "") not in (environment[name], None))
        if theirs and differing:
            finding = wrong if of_routes.intersection(differing) else advice
            text = f"{writer} was started with other values than this command has, for {', '.join(differing)}."
            yield finding(Area.SERVER, text, "If you have changed them since, restart `serve`.")


def _settings_of(process: Path) -> dict[str, str | None]:
    """The process's variables, with None for each that a flag overrules. It is empty if the process is no `serve`."""
    flags = {word.partition("=")[0] for word in _entries_in(process / "cmdline")}
    if "serve" not in flags:
        return {}
    variables = (entry.partition("=") for entry in _entries_in(process / "environ"))
    overruled = (name for name, flag in _SETTINGS.items() if flag in flags)
    return {name: value for name, _, value in variables} | dict.fromkeys(overruled)


def _entries_in(file: Path) -> list[str]:
    return fsdecode(file.read_bytes()).split("\0")
