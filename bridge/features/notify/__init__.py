"""Tells people of incidents. See docs/notifications.md."""

from bridge.features.notify.tables import CALLS, TABLES, THREADS
from bridge.shell.features import Feature, Panel

FEATURE = Feature(
    __name__,
    tables=TABLES,
    commands={
        Panel.TELL: {
            "notify check": "commands.check",
            "notify test": "commands.test",
            "notify preview": "commands.preview",
            "notify run": "commands.run",
        }
    },
    groups={"notify": "Tell people of incidents."},
    jobs=["jobs.jobs"],
    signs=["status.read_signs"],
    exported=[CALLS, THREADS],
    logs={"code": "codes.log.CodeLog"},
    restored_last={THREADS: "storing.upgrade.restored_thread"},
    after_restore=["status.note_restore", "codes.log.note_restore"],
    upgrades=["storing.upgrade.upgrade_threads", "storing.upgrade.upgrade_last_pass"],
)
