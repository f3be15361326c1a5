"""What is on this machine: the store's file, the tokens and the backups."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from bridge.common.durations import spell_duration
from bridge.common.errors import BridgeError
from bridge.features.doctor.findings import Area, Finding, advice, ok, skipped, wrong
from bridge.features.upkeep.backup.status import BackupStatus
from bridge.runtime.watched import WatchedFiles
from bridge.shell import wiring
from bridge.shell.settings import ServeSettings
from bridge.shell.web.auth.proxy import proxy_of
from bridge.shell.web.auth.tokens import Role, todays_tokens

_MEGABYTE = 10**6
_LITTLE_ROOM = 500 * _MEGABYTE


def store_remedy(settings: ServeSettings) -> str:
    """For a store that cannot be opened. With a slash too few, `init` would make a second store in the wrong place."""
    path = Path(settings.store.partition(":///")[2])
    from_root = Path("/", path)
    is_astray = not os.path.lexists(path.parent) and os.path.lexists(from_root.parent)
    if wiring.is_embedded(settings) and is_astray:
        return f"An absolute path needs four slashes. Run no `init`, but set BRIDGE_STORE=sqlite:///{from_root}."
    return "The checks that need the store wait for that: see docs/one-server.md."


def disk_findings(store_file: Path) -> Iterator[Finding]:
    free = shutil.disk_usage(store_file).free
    if free < max(_LITTLE_ROOM, store_file.stat().st_size):
        text = f"The store's disk has only {free // _MEGABYTE:,} MB free."
        yield advice(Area.STORE, text, "Make room. A full disk refuses alerts, and an upgrade copies the store.")


def access_findings(settings: ServeSettings) -> Iterator[Finding]:
    try:
        tokens = todays_tokens(settings, WatchedFiles())()
        proxy_of(settings)
    except BridgeError as error:
        yield wrong(Area.SERVER, str(error), "`serve` needs that mended. With --create-tokens it makes a missing file.")
        return
    if not tokens:
        remedy = "Before Dataphin or a proxy can use it, start it with --tokens-file FILE --create-tokens."
        yield advice(Area.SERVER, "There are no tokens, so `serve` is for this machine alone.", remedy)
    elif not settings.kafka and not any(token.role is Role.INTAKE for token in tokens):
        yield wrong(Area.SERVER, "No token has the role intake, so alerts are refused.", "Add dataphin:intake:SECRET.")


def backup_folder_findings(folder: Path) -> Iterator[Finding]:
    """`serve` would find this out only when the next backup is due. It makes a folder that is missing."""
    folder = folder.expanduser().absolute()
    nearest = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
    if not (os.access(nearest, os.W_OK | os.X_OK) and nearest.is_dir()):
        text = f"This user cannot write backups to {folder}."
        yield advice(Area.BACKUPS, text, "Make it a folder that belongs to the user of `serve`.")


def backup_findings(status: BackupStatus | None, now: int) -> Iterator[Finding]:
    """A backup that has failed, or is overdue, is among the troubles."""
    if status is None:
        yield advice(Area.BACKUPS, "No `serve` has backed this store up.", "Start it with --backups FOLDER.")
        return
    if status.latest is None:
        yield skipped(Area.BACKUPS, f"No backup to {status.folder} has been finished yet.")
        return
    file = Path(status.folder, status.latest.name)
    try:
        is_as_written = file.stat().st_size == status.latest.size
    except OSError as error:
        text = f"The last backup, {file}, cannot be seen from here: {error.strerror}."
        yield advice(Area.BACKUPS, text, "Unless it was moved, or is on another machine, run `export` now.")
        return
    if is_as_written:
        age = spell_duration(max(0, now - status.latest.began))
        yield ok(Area.BACKUPS, f"The last backup is {file}, {age} old.")
    else:
        yield wrong(Area.BACKUPS, f"The last backup, {file}, has changed since it was written.", "Run `export` now.")
