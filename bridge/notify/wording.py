"""Puts what is due into words: the cause first, then what it holds up, then what to do."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from heapq import nsmallest
from urllib.parse import urlencode

from bridge.core.correlation.incidents import Incident
from bridge.core.ids import digest
from bridge.core.model import BASELINE, Severity
from bridge.core.summary import Summary
from bridge.core.text import shorten
from bridge.language.titles import title_of
from bridge.language.translate import CHINESE, ENGLISH, Translator
from bridge.notify.decide import Due, News
from bridge.notify.message import Message
from bridge.notify.routes import Routes
from bridge.notify.threads import Thread
from bridge.query.json_forms import JsonForms
from bridge.query.records import Particulars
from bridge.tickets.ticket import Ticket

_NAMED = 5
_MENTIONED = 10
_IN_DIGEST = 30
_TITLE_LENGTH = 250
_LINE_LENGTH = 600
# The first that an alert has is the one to follow.
_DATAPHIN_LINKS = ("instance_log_url", "instance_url", "node_instance_url", "baseline_instance_url")


@dataclass
class Wording:
    """For one receiver. `console` is the console's address, if it is known."""

    routes: Routes
    receiver: str
    forms: JsonForms
    console: str | None = None

    @property
    def t(self) -> Translator:
        return Translator(CHINESE if self.routes.language_of(self.receiver) == "zh" else ENGLISH)

    def named(self, due: Due) -> Thread:
        """Its thread, with the title and labels that an end will need once the incident is gone."""
        if not due.incidents:
            return due.thread
        incident = due.incidents[0]
        first = leading_alarm(due)
        title = title_of(incident, self.t)
        if others := len(due.incidents) - 1:
            title += f" ({self.t('and {count} more', count=others)})"
        labels = {
            "incident": due.thread.id,
            "severity": due.thread.severity.name.lower(),
            "element": first.element,
            "project": first.project or "",
            "team": first.team,
            "tenant": first.tenant,
            "env": first.env,
        }
        labels = {name: value for name, value in labels.items() if value}
        earlier = [each for each in due.thread.labels if each != labels]
        return replace(due.thread, title=shorten(title, _TITLE_LENGTH), root=first.root, labels=[labels, *earlier])

    def message(
        self, due: Due, now: int, particulars: Particulars | None = None, tickets: Sequence[Ticket] = ()
    ) -> Message:
        """`particulars` are those of the leading alarm."""
        thread = self.named(due)
        message = self.plain(due.news, thread, now)
        if due.leaves_masked:
            message.lines = [self.t("What you were told of has ended. The rest is masked, and still open.")]
        elif due.news is News.UNCONFIRMED:
            message.lines = [self.t("Dataphin has stopped alerting, but nothing says that it is mended. Check it.")]
        if due.incidents:
            message.lines = [shorten(line, _LINE_LENGTH) for line in self._lines(due, particulars, tickets)]
            message.mentions = self._mentions(due)
            message.details |= self._details(due, particulars) | {"tickets": [each.id for each in tickets]}
        if due.missed:
            names = self.t(", ").join(dict.fromkeys(due.missed))
            message.lines.append(shorten(self.t("Also failed, and has ended: {names}", names=names), _LINE_LENGTH))
        if self.console and thread.root:
            group = due.incidents[0].id if due.incidents and not due.incidents[0].cause else None
            page = f"/?{urlencode({'incident': group})}" if group else f"/alarms/{thread.root}"
            message.links[self.t("Console")] = self.console.rstrip("/") + page
        known = particulars.links if particulars else {}
        if url := next(filter(None, map(known.get, _DATAPHIN_LINKS)), None):
            message.links[self.t("Dataphin")] = url
        return message

    def plain(self, news: News, thread: Thread, now: int) -> Message:
        """From the thread alone."""
        t = self.t
        what = (
            t(news.capitalize()) if news is not News.TAKEN else t("Taken by {owner}", owner=shorten(thread.owner, 50))
        )
        severity = "" if news.is_end else f" · {t(thread.severity.label)}"
        return Message(
            id=digest(f"{self.receiver} {thread.id} {thread.messages} {news}".encode()),
            kind=news,
            time=now,
            severity=thread.severity,
            headline=f"{self.routes.prefix} {what}{severity}: {thread.title}",
            labels=thread.labels,
            is_end=news.is_end,
            is_taken=bool(thread.owner),
            was_taken=thread.was_taken,
            details={"title": thread.title, "root": thread.root or None, "owner": thread.owner or None},
        )

    def digest(self, messages: list[Message], now: int) -> Message:
        """`messages` come worst first."""
        t = self.t
        kinds = Counter(message.kind for message in messages)
        counts = t(", ").join(f"{t(kind.capitalize())} {count:,}" for kind, count in kinds.items())
        severity = min((each.severity for each in messages if not each.is_end), default=Severity.NORMAL)
        worst = (
            t(", ") + t("at worst {severity}", severity=t(severity.label)) if severity is not Severity.NORMAL else ""
        )
        parts = messages[:_IN_DIGEST]
        return Message(
            id=digest(" ".join(message.id for message in messages).encode()),
            kind="digest",
            time=now,
            severity=severity,
            headline=f"{self.routes.prefix} {t('{count} incidents', count=f'{len(messages):,}')}{worst}: {counts}",
            lines=[f"- {part.headline.removeprefix(self.routes.prefix).strip()}" for part in parts],
            links={t("Console"): self.console} if self.console else {},
            mentions=list(dict.fromkeys(name for each in messages for name in each.mentions))[:_MENTIONED],
            parts=parts,
            left_out=len(messages) - len(parts),
            more=t("and {count} more"),
        )

    def test(self, now: int) -> Message:
        identity = digest(f"test {self.receiver} {now}".encode())
        text = self.t("A test of the receiver {name}. Nothing is wrong.", name=self.receiver)
        labels = [{"incident": identity, "severity": "information"}]
        return Message(identity, "test", now, Severity.INFORMATION, f"{self.routes.prefix} {text}", labels=labels)

    def _lines(self, due: Due, particulars: Particulars | None, tickets: Sequence[Ticket]) -> list[str]:
        t = self.t
        cause = due.incidents[0].cause
        effects = [tree for tree in due.shown if tree is not cause]
        since = min(incident.opened for incident in due.incidents)
        facts = {
            "Cause": self._cause(cause, due) if cause else "",
            "Began": f"{datetime.fromtimestamp(since, self.forms.zone):%m-%d %H:%M}",
            "Baselines": self._listed([tree for tree in effects if tree.element_type == BASELINE]),
            "Worst effects": self._listed([tree for tree in effects if tree.element_type != BASELINE]),
            "Owner": due.thread.owner,
            "Known tickets": t(", ").join(f"#{each.id} {each.title}" for each in tickets[:_NAMED]),
            "How usual": t(focus.wording, **focus.facts) if (focus := leading_alarm(due).focus) else "",
            "What to do": t.mapped(particulars.runbook) if particulars else "",
        }
        return [t("{what}: {effects}", what=t(name), effects=fact) for name, fact in facts.items() if fact]

    def _cause(self, cause: Summary, due: Due) -> str:
        t = self.t
        state = "" if any(tree is cause for tree in due.shown) else f" ({t('Mended' if cause.ending else 'masked')})"
        what = " ".join(filter(None, [cause.element, t.mapped(cause.parameter), cause.index]))
        return f"{what}, {t.mapped(cause.value)}{state}"

    def _listed(self, trees: list[Summary]) -> str:
        t = self.t
        names = [f"{tree.element} ({shorten(t.mapped(tree.value), 40)})" for tree in _worst(trees)]
        more = [t("and {count} more", count=f"{len(trees) - len(names):,}")] if len(trees) > len(names) else []
        return t(", ").join([*names, *more])

    def _mentions(self, due: Due) -> list[str]:
        """The owner of the cause's task, or failing a cause that this receiver's routes take, those of the worst."""
        taken = [tree for claim in due.claims if claim.route.mention for tree in claim.alarms]
        if due.thread.owner or not taken:
            return []
        causes = [tree for tree in taken if tree is due.incidents[0].cause and tree.task_owner]
        people = filter(None, (self.routes.people.get(tree.task_owner.casefold()) for tree in causes or _worst(taken)))
        kind = self.routes.receivers[self.receiver].kind
        return list(dict.fromkeys(filter(None, (getattr(person, kind, None) for person in people))))

    def _details(self, due: Due, particulars: Particulars | None) -> dict[str, object]:
        incident: Incident = due.incidents[0]
        effects = [tree for tree in due.shown if tree is not incident.cause]
        return {
            "cause": incident.cause and self.forms.alarm(incident.cause),
            "impact": incident.impact._asdict(),
            "baselines": [tree.element for tree in _worst([each for each in effects if each.element_type == BASELINE])],
            "worst_effects": [self.forms.alarm(tree) for tree in _worst(effects)],
            "runbook": shorten(particulars.runbook, _LINE_LENGTH) if particulars else None,
        }


def leading_alarm(due: Due) -> Summary:
    return due.incidents[0].cause or _worst(due.shown)[0]


def _worst(trees: list[Summary]) -> list[Summary]:
    return nsmallest(_NAMED, trees, key=lambda tree: tree.urgency)
