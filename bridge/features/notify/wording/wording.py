"""Makes a message of what is due, for one receiver. `phrases.py` has the words for an incident."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo
from heapq import nsmallest

from bridge.alarms.model import BASELINE, Severity
from bridge.alarms.reading.alarm_results import AlarmResult
from bridge.alarms.reading.records import Particulars
from bridge.alarms.reading.results import as_plain
from bridge.alarms.summary import TreeSummary
from bridge.alarms.urls import kind_of
from bridge.common.ids import digest
from bridge.common.language.translate import CHINESE, ENGLISH, Translator
from bridge.common.text import shorten
from bridge.features.incidents.correlation.incidents import holding
from bridge.features.notify.channels.base import Channel, Miss
from bridge.features.notify.deciding.due import Decision, Due, Fate
from bridge.features.notify.routes import Routes
from bridge.features.notify.threads import News, Thread
from bridge.features.notify.wording.calls import call_of
from bridge.features.notify.wording.message import DATAPHIN, Form, Message, own_labels
from bridge.features.notify.wording.phrases import IncidentPhrases, as_fact, end_facts, some_names
from bridge.features.tickets.ticket import Ticket

_NAMED = 5
_MENTIONED = 10
_IN_DIGEST = 30
_NEWS_IN_DETAILS = 30
_TITLE_LENGTH = 450
_LINE_LENGTH = 600
# A message has the links of the first of these kinds that its alarm has.
_DATAPHIN_LINKS = ("instance_log_url", "instance_url", "node_instance_url", "baseline_instance_url")
_LABELS: dict[str, str] = {News.MORE: "More trouble", News.FAILED_AGAIN: "Again", News.HAND_OFF: "Hand-off"}


@dataclass
class Wording:
    """`console` is the console's address, if it is known."""

    routes: Routes
    receiver: str
    zone: tzinfo
    console: str | None = None

    @property
    def t(self) -> Translator:
        return Translator(CHINESE if self.routes.language_of(self.receiver) == "zh" else ENGLISH)

    @property
    def channel(self) -> Channel:
        return self.routes.channel(self.receiver)

    def leading_alarm(self, due: Due) -> TreeSummary | None:
        """The alarm whose particulars the message needs, if it needs any."""
        phrases = self._phrases(due)
        return phrases.leading if phrases and due.news not in (News.TAKEN, News.PROBABLY_OVER) else None

    def named(self, due: Due) -> Thread:
        """The message's thread, with the names and labels that an end will need once the incident is gone."""
        if (phrases := self._phrases(due)) is None:
            return due.thread
        first = phrases.situation.incidents[0].cause or _worst(phrases.situation.alarms)[0]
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
        # When its cause has ended and only effects are left, it keeps the name by which the receiver knows it.
        is_renamed = not due.thread.subject or first.alarm in due.thread.causes
        return replace(
            due.thread,
            title=shorten(phrases.what_was_wrong(), _TITLE_LENGTH) if is_renamed else due.thread.title,
            subject=shorten(phrases.subject(), _TITLE_LENGTH) if is_renamed else due.thread.subject,
            root=first.root,
            labels=[labels, *(each for each in due.thread.labels if each != labels)],
            copied=sorted({*due.thread.copied, *self._mentioned(phrases)}) if self.channel.sends_copies else [],
        )

    def to_store(self, decision: Decision) -> list[Thread]:
        """A thread that is stored ahead of its first message needs its title, should its end be all that is sent."""
        unsent = {thread.id for thread in decision.changed if thread.sent is None}
        first = (due for due in decision.due if due.situation and due.thread.id in unsent)
        named = {due.thread.id: self.named(due).unsent() for due in first}
        return [named.get(thread.id, thread) for thread in decision.changed]

    def message(
        self, due: Due, now: int, particulars: Particulars | None = None, tickets: Sequence[Ticket] = ()
    ) -> Message:
        """`particulars` are those of the leading alarm."""
        t = self.t
        thread = self.named(due)
        phrases = self._phrases(due)
        if phrases is None or due.news is News.PROBABLY_OVER:
            message = self.plain(due.news, thread, now, label=self._label(due))
            lines = list(phrases.what_has_finished() if phrases else end_facts(due, t))
        else:
            message = self.plain(due.news, thread, now, shorten(phrases.headline(), _TITLE_LENGTH), self._label(due))
            lines = [] if due.news is News.TAKEN else [*phrases.facts(), *self._advice(phrases, particulars, tickets)]
            message.also_names = phrases.also_names()
        if due.missed:
            lines.append(as_fact("Also alerted, and has ended", some_names(due.missed, t), t))
        if phrases:
            message.details |= self._details(phrases, particulars) | {"tickets": [each.id for each in tickets]}
        message.hint = self._how_to_take([message])
        message.lines = [shorten(line, _LINE_LENGTH) for line in lines]
        message.links = self._links(thread.root, phrases, particulars)
        self.address(message, self._who(due, phrases))
        message.was_calm = due.was_calm
        return message

    def address(self, message: Message, names: list[str]) -> None:
        """Has the message mention or mail those of these people whom the receiver can reach."""
        message.who = list(dict.fromkeys(self._reachable(names)))
        message.mentions = list(dict.fromkeys(filter(None, map(self._address, message.who))))

    def call(self, person: str, owed: list[Due], now: int, form: Form = Form.WHOLE) -> Message:
        """One call for all that the person is owed, which comes worst first."""
        return self.as_call(self.in_form(self.message(owed[0], now), form), person, len(owed))

    def as_call(self, message: Message, person: str, count: int = 1) -> Message:
        call = call_of(message, count, self._opening(message.code), self.t)
        return replace(call, who=[person], only_to=[self.routes.phone_of(person) or ""])

    def plain(self, news: News, thread: Thread, now: int, what: str = "", label: str = "") -> Message:
        """A message made from the thread alone, unless `label` and `what` give the two halves of the headline."""
        t = self.t
        is_over = news.is_end or news is News.PROBABLY_OVER
        label = label or self._name_of(news)
        if not is_over and news is not News.TAKEN:
            label += f" · {t(thread.severity.label)}"
        what = what or (thread.subject if is_over else thread.title)
        return Message(
            # Receivers and mail servers drop an id that they have seen, so a second try that says more needs another.
            id=digest(f"{self.receiver} {thread.id} {thread.messages} {news} {thread.gist}".encode()),
            kind=news,
            time=now,
            severity=thread.severity,
            headline=f"{self._opening(thread.code)} {t('{what}: {effects}', what=label, effects=what)}",
            links=self._console_link(thread.root),
            labels=thread.labels,
            began=thread.began,
            code=thread.code,
            is_end=news.is_end,
            is_calm=thread.untaken_since is None,
            details={
                "title": thread.title,
                "root": thread.root or None,
                "owner": thread.owner or None,
                "trouble": thread.trouble,
            },
        )

    def digest(self, messages: list[Message], now: int) -> Message:
        """`messages` come worst first."""
        t = self.t
        kinds = Counter(message.kind for message in messages)
        counts = t(", ").join(f"{self._name_of(kind)} {count:,}" for kind, count in kinds.items())
        severity = min((each.severity for each in messages if not each.is_end), default=Severity.NORMAL)
        worst = "" if severity is Severity.NORMAL else t(", ") + t("at worst {severity}", severity=t(severity.label))
        parts = messages[: self.channel.digest_holds or _IN_DIGEST]
        who = list(dict.fromkeys(name for each in messages for name in each.who))
        summary = Message(
            id=digest(" ".join(message.id for message in messages).encode()),
            kind="digest",
            time=now,
            severity=severity,
            headline=f"{self.routes.prefix} {t('{count} incidents', count=f'{len(messages):,}')}{worst}: {counts}",
            lines=[self._line_in_digest(part) for part in parts],
            hint=self._how_to_take(parts),
            links=self._link_to_worst(parts) | self._console_link(),
            parts=parts,
            left_out=len(messages) - len(parts),
            more=t("and {count} more"),
        )
        self.address(summary, who if self.channel.sends_copies else who[:_MENTIONED])
        return summary

    def in_form(self, message: Message, form: Form) -> Message:
        """The nameless form has no word from an alert, only the kind of news and the severity."""
        t = self.t
        if form is Form.WHOLE:
            return message
        if form is Form.NO_LINKS:
            return replace(message, links={})
        headline = message.headline
        if form is Form.NAMELESS and not message.parts:
            headline = f"{self._opening(message.code)} {self._name_of(message.kind)} · {t(message.severity.label)}"
        note = t("The rest of this message was refused here. See the console, or run alarm-bridge handover.")
        return replace(message, headline=headline, lines=[note], links={}, left_out=0)

    def test(self, now: int) -> Message:
        """The test message has an incident's layout and the console's link, since a receiver may refuse just those."""
        t = self.t
        identity = digest(f"test {self.receiver} {now}".encode())
        text = t("A test of the receiver {name}. Nothing is wrong.", name=self.receiver)
        return Message(
            id=identity,
            kind="test",
            time=now,
            severity=Severity.INFORMATION,
            headline=f"{self.routes.prefix} {text}",
            lines=[
                as_fact("Cause", "example.dwd_orders", t),
                as_fact("Began", f"{datetime.fromtimestamp(now, self.zone):%m-%d %H:%M %Z}", t),
                as_fact("What to do", t("Nothing. An incident's message is laid out as this one is."), t),
            ],
            links=self._console_link(),
            labels=own_labels(identity),
        )

    def addresses(self) -> set[str]:
        """All that the receiver's messages may go to: its own addresses, and the people who may get a copy."""
        return {*self.channel.addresses, *filter(None, map(self._address, self.routes.people))}

    def misses(self, misses: list[Miss]) -> str:
        """Words the misses for the log and `status`, naming each address only by its place in the routes file."""
        places = {self._address(name): f"the copy for {name}" for name in self.routes.people}
        places |= {address: f"address {number}" for number, address in enumerate(self.channel.addresses, 1)}
        return "; ".join(f"{places[miss.recipient]}: {miss.cause}" for miss in misses)

    def _opening(self, code: int | None) -> str:
        return f"{self.routes.prefix} #{code}" if code else self.routes.prefix

    def _how_to_take(self, messages: list[Message]) -> str:
        """What to type for the first of these that needs somebody, if there is a robot to hear it."""
        code = next((each.code for each in messages if each.code and not (each.is_end or each.is_calm)), None)
        if code is None or self.routes.chat is None:
            return ""
        return self.t("To take it, tell the robot in DingTalk: take {code}", code=code)

    def _name_of(self, kind: str) -> str:
        return self.t(_LABELS.get(kind, kind.capitalize()))

    def _label(self, due: Due) -> str:
        """The headline's first words, where the kind of news alone would mislead."""
        if due.news is News.TAKEN:
            wording = "Assigned to {owner}" if due.situation and due.situation.is_assigned else "Taken by {owner}"
            return self.t(wording, owner=shorten(due.thread.owner, 50))
        if Fate.STILL_OPEN in due.fates.values() and not due.leaves_masked:
            return self.t("Partly over")
        return ""

    def _line_in_digest(self, part: Message) -> str:
        line = f"- {part.headline.removeprefix(self.routes.prefix).strip()}"
        also = f" ({as_fact('Also', part.also_names, self.t)})" if part.also_names else ""
        return line + shorten(also, _LINE_LENGTH)

    def _phrases(self, due: Due) -> IncidentPhrases | None:
        return IncidentPhrases(due, due.situation, self.t, self.zone) if due.situation else None

    def _advice(
        self, phrases: IncidentPhrases, particulars: Particulars | None, tickets: Sequence[Ticket]
    ) -> Iterator[str]:
        t = self.t
        if tickets:
            # In a message, a number after # is an incident's code, which someone may type to the robot.
            named = (t("{title} (ticket {id})", title=each.title, id=each.id) for each in tickets[:_NAMED])
            yield as_fact("Known tickets", t(", ").join(named), t)
        focus = phrases.leading.focus
        if focus and focus.is_telling:
            yield as_fact("How usual", t(focus.wording, **focus.facts), t)
        if particulars and particulars.runbook:
            yield as_fact("What to do", t.mapped(particulars.runbook), t)

    def _link_to_worst(self, messages: list[Message]) -> dict[str, str]:
        """Leads to the page of the first incident that is not over, so that a digest too is one tap from taking it."""
        root = next((root for each in messages if not each.is_end and (root := each.details.get("root"))), None)
        return {self.t("The worst"): url for url in self._console_link(root).values()} if root else {}

    def _console_link(self, root: str = "") -> dict[str, str]:
        """Leads to the page of that alarm's incident or, with no root, to the console's first page."""
        page = f"/incidents/{root}" if root else ""
        return {self.t("Console"): self.console.rstrip("/") + page} if self.console else {}

    def _links(self, root: str, phrases: IncidentPhrases | None, particulars: Particulars | None) -> dict[str, str]:
        if phrases:
            # The leading alarm may be an effect of other causes too, so the link goes by this incident's own.
            leading = phrases.leading
            causes = (each.cause for each in holding(leading.root, phrases.situation.incidents) if each.cause)
            root = next(causes, leading).root
        return self._console_link(root) | _dataphin_links(particulars.links if particulars else {})

    def _who(self, due: Due, phrases: IncidentPhrases | None) -> list[str]:
        """Whoever has had a copy also hears that it is over, and that it was not over after all."""
        is_for_all = due.news.is_end or due.news in (News.PROBABLY_OVER, News.AGAIN)
        return [*(self._mentioned(phrases) if phrases else due.who), *(due.thread.copied if is_for_all else [])]

    def _mentioned(self, phrases: IncidentPhrases) -> list[str]:
        """The incident's owner, if they have something to learn, and the people that the routes ask for."""
        situation = phrases.situation
        if situation.is_settled:
            must_hear = phrases.due.news is News.AGAIN or phrases.due.is_newly_assigned
            return self._reachable([situation.owner] if must_hear else [])
        asked = {tree.root: tree for claim in phrases.due.claims if claim.asks_owner for tree in claim.alarms}
        first = [*phrases.fresh[:_NAMED], *situation.causes] if phrases.leads_with_changes else [phrases.leading]
        trees = [tree for tree in first if tree.root in asked and tree.task_owner] or _worst(list(asked.values()))
        return self._reachable([*phrases.due.who, situation.former_owner, *(tree.task_owner for tree in trees)])

    def _reachable(self, names: list[str]) -> list[str]:
        """A program is given the names themselves, and needs no address."""
        folded = [name.casefold() for name in names if name]
        return folded if self.channel.is_program else [name for name in folded if self._address(name)]

    def _address(self, name: str) -> str | None:
        return self.routes.address_of(name, self.receiver)

    def _details(self, phrases: IncidentPhrases, particulars: Particulars | None) -> dict[str, object]:
        incident = phrases.situation.incidents[0]
        effects = [tree for tree in phrases.situation.alarms if tree is not incident.cause]
        return {
            "title": shorten(phrases.title(), _TITLE_LENGTH),
            "cause": as_plain(AlarmResult | None, incident.cause, self.zone),
            "impact": incident.impact._asdict(),
            "news": [{"root": tree.root, "element": tree.element} for tree in phrases.fresh[:_NEWS_IN_DETAILS]],
            "baselines": [tree.element for tree in _worst([each for each in effects if each.element_type == BASELINE])],
            "worst_effects": as_plain(list[AlarmResult], _worst(effects), self.zone),
            "runbook": shorten(particulars.runbook, _LINE_LENGTH) if particulars else None,
        }


def _dataphin_links(known: dict[str, str]) -> dict[str, str]:
    """An alarm can have several links of one kind, such as those of two baselines. They are numbered."""
    kind = next((kind for kind in _DATAPHIN_LINKS if known.get(kind)), None)
    urls = [url for name, url in known.items() if kind_of(name) == kind]
    # A run has one log, whatever its address was at each alert.
    kept = urls[:_NAMED] if kind == "baseline_instance_url" else urls[:1]
    return {DATAPHIN if number == 1 else f"{DATAPHIN} {number}": url for number, url in enumerate(kept, 1)}


def _worst(trees: list[TreeSummary]) -> list[TreeSummary]:
    return nsmallest(_NAMED, trees, key=lambda tree: tree.urgency)
