"""Runs the checks. One that cannot be made is a finding, and does not keep the others from being made."""

import os
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from itertools import chain
from pathlib import Path

from bridge.alarms.model import Observation
from bridge.common.errors import BridgeError
from bridge.common.text import shorten
from bridge.features.dataphin.client import DataphinAccess
from bridge.features.doctor import address, environment, machine, rights, telling
from bridge.features.doctor.differences import Oddity, Survey, survey
from bridge.features.doctor.findings import Area, Checkup, Finding, Verdict, advice, ok, skipped, wrong
from bridge.features.doctor.health import health_findings, refusal_findings
from bridge.features.doctor.report import Report, report_of
from bridge.features.doctor.sample import recent_alerts
from bridge.features.notify.jobs import routes_of
from bridge.features.notify.routes import Routes
from bridge.features.upkeep.backup.status import BACKUPS
from bridge.features.upkeep.status import BridgeStatus, ask_status
from bridge.shell import wiring
from bridge.shell.process import health_for
from bridge.shell.settings import ServeSettings
from bridge.sources.intake.rejects import list_rejects
from bridge.sources.intake.turned_away import read_young_spells
from bridge.sources.mapping.loader import Mappings, load_mappings
from bridge.store.database import Database, open_database

_DIFFERENCES_SHOWN = 20
_NAME_LENGTH = 80
_REMEDIES = {
    Oddity.UNKNOWN_TYPE: "These raise Minor alarms that nothing clears. Map the type: see docs/mappings.md.",
    Oddity.UNKNOWN_REASON: "These raise Minor alarms. Map the reason: see docs/mappings.md.",
    Oddity.UNKNOWN_FIELD: "It does no harm. If it stands for a field that is missing, add it to `aliases`.",
    Oddity.MISSING_FIELD: "These do not reach their own alarm. If the field has another name, add that to `aliases`.",
    Oddity.UNREADABLE_TIME: "The bridge does without that time. Send `doctor --report` with a bug report.",
    Oddity.UNMATCHED_RUN: "A baseline gives a run other ids than its task does, so one failure may make two alarms."
    " Send `doctor --report` with a bug report.",
}


class Examination:
    """With `sends`, each receiver and the console's address are tried. With `asks_dataphin`, its API is read from."""

    def __init__(self, settings: ServeSettings, *, sends: bool, asks_dataphin: bool) -> None:
        self._settings = settings
        self._sends = sends
        self._asks_dataphin = asks_dataphin
        self._findings: list[Finding] = []
        self._variables_of_routes = environment.variables_in(settings.routes)
        self._routes: Routes | None = None
        self._mappings: Mappings | None = None
        self._access: DataphinAccess | None = None

    async def run(self) -> Checkup:
        await self._check_settings()
        with self._checking(Area.SHAPES, "Mend the file. `mapping check` tries it."):
            self._mappings = load_mappings(self._settings.mappings)
        with self._checking(Area.ROUTES, "Mend the file, or give this command the variables that `serve` has."):
            await self._check_routes()
        with self._checking(Area.DATAPHIN, "Mend that, or `serve` will not start."):
            self._read_access()
        with self._checking(Area.STORE, machine.store_remedy(self._settings)):
            async with _opened(self._settings) as db:
                await self._check_store(db)
        findings = sorted(self._findings, key=lambda each: list(Area).index(each.area))
        return Checkup(ok=all(each.verdict is not Verdict.WRONG for each in findings), findings=findings)

    @contextmanager
    def _checking(self, area: Area, remedy: str) -> Iterator[None]:
        try:
            yield
        except (BridgeError, OSError) as error:
            self._findings.append(wrong(area, str(error), remedy))

    async def _check_settings(self) -> None:
        settings = self._settings
        self._findings += environment.spelling_findings(os.environ, self._variables_of_routes)
        self._findings += machine.access_findings(settings)
        if settings.backups:
            self._findings += machine.backup_folder_findings(settings.backups)
        if settings.url and self._sends:
            self._findings.append(await address.try_address(settings.url))

    async def _check_routes(self) -> None:
        settings = self._settings
        if settings.routes is None:
            remedy = "Write one, and name it in BRIDGE_ROUTES: see docs/one-server.md."
            self._findings.append(wrong(Area.ROUTES, "There is no routes file, so nobody is told.", remedy))
            return
        self._routes = routes_of(settings)
        self._findings += telling.routes_findings(self._routes, int(time.time()))
        self._findings += address.address_findings(settings.url)
        if self._sends:
            self._findings += [each async for each in telling.sending_findings(self._routes, settings)]

    def _read_access(self) -> None:
        if self._settings.dataphin_url:
            self._access = DataphinAccess.of(self._settings)
        else:
            remedy = "It is optional, and clears what has recovered: see docs/causes.md."
            self._findings.append(skipped(Area.DATAPHIN, "Dataphin's API is not set up.", remedy))

    async def _check_store(self, db: Database) -> None:
        status = await self._read_status(db)
        self._findings += health_findings(status)
        self._findings += refusal_findings(await read_young_spells(db))
        writers = chain.from_iterable(status.writers.values())
        self._findings += environment.restart_findings(writers, os.environ, self._variables_of_routes)
        if wiring.is_embedded(self._settings):
            self._findings += machine.disk_findings(Path(db.store.label))
        self._findings += machine.backup_findings(await BACKUPS.get(db.store), db.now())
        if self._routes:
            self._findings += telling.receiver_findings(self._routes, status, has_sent=self._sends)
            self._findings += await telling.rota_findings(self._routes, db)
        sample = await recent_alerts(db)
        if self._mappings:
            self._findings += _shape_findings(_survey(sample, self._mappings, db))
        if self._access and self._asks_dataphin:
            reads_logs = self._settings.dataphin_logs
            self._findings += await rights.rights_findings(db, self._access, sample, reads_logs=reads_logs)
        elif self._access:
            self._findings.append(rights.sync_finding(self._access, status.sync, db.now()))
        if not any(each.area is Area.STORE for each in self._findings):
            text = f"{db.store.label} can be read and written. Its time zone is {db.fixed.timezone}."
            self._findings.append(ok(Area.STORE, text))

    async def _read_status(self, db: Database) -> BridgeStatus:
        health = health_for(db)
        health.expect_alerts_every = self._routes.expect_alerts_every if self._routes else None
        await health.check_writing()
        read_lag = None
        with self._checking(Area.KAFKA, "Mend that setting."):
            read_lag = wiring.lag_reader(self._settings, db)
        return await ask_status(db, read_lag, health)


async def write_report(settings: ServeSettings) -> Report:
    mappings = load_mappings(settings.mappings)
    async with _opened(settings) as db:
        found = _survey(await recent_alerts(db), mappings, db)
        return report_of(found, mappings, rejects=len(await list_rejects(db.store)))


@asynccontextmanager
async def _opened(settings: ServeSettings) -> AsyncIterator[Database]:
    """Unlike other commands, it neither upgrades the store nor sweeps it: it must show the store as it is."""
    async with wiring.open_store(settings) as store:
        yield await open_database(store, settings.fixed())


def _survey(sample: list[Observation], mappings: Mappings, db: Database) -> Survey:
    return survey([each.alert for each in sample if each.alert], mappings, db.zone)


def _shape_findings(found: Survey) -> Iterator[Finding]:
    total = found.alerts_by_type.total()
    if not total:
        yield skipped(Area.SHAPES, "The last week has no alert to compare with the mappings.")
    elif not found.counts:
        yield ok(Area.SHAPES, f"A sample of the last week's alerts ({total:,}) is as the mappings assume.")
    harmless_last = sorted(found.counts.most_common(), key=lambda pair: pair[0].oddity is Oddity.UNKNOWN_FIELD)
    for difference, count in harmless_last[:_DIFFERENCES_SHOWN]:
        what = f"{difference.oddity} {shorten(difference.name, _NAME_LENGTH)}".strip()
        text = f"{shorten(difference.message_type, _NAME_LENGTH)}: {what}, in {count:,} of {total:,} sampled alerts."
        # An odd alert may lack an id. If most do, the fields have other names, and every failure is only Minor.
        is_usual = count > found.alerts_by_type[difference.message_type] / 2
        finding = wrong if difference.oddity is Oddity.MISSING_FIELD and is_usual else advice
        yield finding(Area.SHAPES, text, _REMEDIES[difference.oddity])
    if len(found.counts) > _DIFFERENCES_SHOWN:
        more = len(found.counts) - _DIFFERENCES_SHOWN
        yield advice(Area.SHAPES, f"More differences: {more:,}.", "`doctor --report` has them all.")
