"""Calls the two servers as Dataphin and operators would, and writes down what it sent and what it was told."""

import asyncio
import itertools
import time
from collections import Counter
from dataclasses import dataclass, field

import httpx

from tests.support.serving import bearer

_GIVE_UP_AFTER = 180
# Shorter than a pause, so that a request is sent again while its first copy is still to be handled.
_FIRST_PATIENCE = 8


@dataclass
class Ledger:
    """Of all seeds so far. Each action and silence has a text of its own, by which it is known."""

    alerts: list = field(default_factory=list)
    asked: set = field(default_factory=set)
    done: Counter = field(default_factory=Counter)
    silences: dict = field(default_factory=dict)
    ended_silences: set = field(default_factory=set)
    sent_again: int = 0
    bad_answers: list = field(default_factory=list)


class Client:
    def __init__(self, servers, http, on_accepted):
        self.ledger = Ledger()
        self._servers = servers
        self._turns = itertools.count()
        self._http = http
        self._on_accepted = on_accepted

    async def alert(self, alert):
        """It is not sent again after its first 200, which would hide its loss."""
        if await self._post("alerts", "intake", alert):
            self.ledger.alerts.append(alert)
            self._on_accepted(alert)

    async def alerts(self, batch):
        """Only the last is timed, or the watcher's reads would be a storm of their own."""
        if await self._post("alerts", "intake", batch):
            self.ledger.alerts += batch
            self._on_accepted(batch[-1])

    async def act(self, kind, project, **more):
        text = self._new_text(kind)
        body = {"filter": {"project": project}, "text": text, "request_id": text, **more}
        results = await self._post(kind, "operate", body, expected=(200, 409)) or []
        self.ledger.done[text] = sum(result["outcome"] == "done" for result in results)

    async def silence(self, project, period):
        text = self._new_text("silence")
        body = {"filter": {"project": project}, "period": period, "text": text, "request_id": text}
        if made := await self._post("silences", "operate", body):
            self.ledger.silences[made["id"]] = text
        return made and made["id"]

    async def end_silence(self, identity):
        answer = await self._post(f"silences/{identity}/end", "operate", None)
        if answer and answer["outcome"] == "done":
            self.ledger.ended_silences.add(identity)

    async def cover(self, rota, person):
        body = {"rota": rota, "by": person, "until": "1d", "request_id": self._new_text("cover")}
        await self._post("oncall/covers", "operate", body)

    async def rerun(self, root):
        """Gives the outcome."""
        body = {"root": root, "request_id": self._new_text("rerun")}
        answer = await self._post("rerun", "operate", body, expected=(200, 409))
        return answer and answer["runs"][0]["outcome"]

    def _new_text(self, kind):
        text = f"{kind} {len(self.ledger.asked)}"
        self.ledger.asked.add(text)
        return text

    async def _post(self, path, role, body, expected=(200,)):
        """Goes to the other server after a 503 or no answer. None if the answer is one that no outage excuses.

        It waits twice as long after each time-out. A server finishes a request that its client has left, so one that
        is merely slow would otherwise be given more and more to do.
        """
        patience = _FIRST_PATIENCE
        give_up = time.monotonic() + _GIVE_UP_AFTER
        for turn in itertools.count(next(self._turns)):
            server = self._servers[turn % len(self._servers)]
            url = f"{server.url}/api/v1/{path}"
            try:
                answer = await self._http.post(url, json=body, headers=bearer(role), timeout=patience)
            except httpx.TimeoutException:
                answer = None
                patience *= 2
            except httpx.TransportError:
                answer = None
            if answer is not None and answer.status_code in expected:
                return answer.json()
            if answer is not None and answer.status_code != 503:
                self.ledger.bad_answers.append(f"{server.name} answered {path} {answer.status_code}: {answer.text}")
                break
            if time.monotonic() > give_up:
                self.ledger.bad_answers.append(f"no server took {path} in {_GIVE_UP_AFTER} s")
                break
            self.ledger.sent_again += 1
            await asyncio.sleep(0.5)
        return None
