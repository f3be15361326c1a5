"""Incidents that are followed from their first message to their last. Each step waits for what the last must bring.

They rest while a seed is checked and go on in the next, so that each fault meets incidents at every stage.
"""

import asyncio
import itertools
import random
import time
from collections import Counter

from bridge.features.demo.samples import alerts
from tests.cluster.messages import ROTA, on_call, owner
from tests.support.stores import TONIGHT

_LONGEST_PAUSE = 6
# A message may come again if its sender dies or loses the store just then, and a seed has three faults.
_MOST_COPIES = 4


class Run:
    """One failed run. `due` lists the types of its messages so far, but for reminders and repeats."""

    def __init__(self, stage, task, number):
        self.stage = stage
        self.task = task
        self.number = number
        self.name = f"{task} {number}"
        self.instance = f"t_{task}_{number}"
        self.receiver = "night" if task == "night" else "followed"
        self.first = None
        self.due = []
        self.may_be_taken = False
        self.awaits = ""
        self.outcomes = []
        self._rng = random.Random(f"{stage.first_seed} {self.name}")

    @property
    def heard(self):
        return self.stage.inbox.about(self.first.incident, self.receiver) if self.first else []

    async def next_step(self):
        """Waits for a random moment of a seed."""
        self.awaits = ""
        while not self.stage.is_ending:
            await self.stage.is_playing.wait()
            await asyncio.sleep(self._rng.uniform(0, _LONGEST_PAUSE))
            if self.stage.is_playing.is_set():
                break
        self.awaits = "an answer from a server"

    async def expect(self, what, find):
        self.awaits = what
        while not (found := find()):
            await asyncio.sleep(0.2)
        return found

    async def hear(self, kind):
        self.due.append(kind)
        await self.expect(f"the message {kind}", lambda: any(each.type == kind for each in self.heard))

    async def hear_reminder(self):
        """It also shows that the message before it is logged. Until then, a repeat of that could tell the next news."""
        await self.expect("a reminder", lambda: self.heard[-1].type == "reminder")

    async def alert(self, reason, started=0, **fields):
        now = int(time.time())
        own = {"instance_id": self.instance, "execute_start_time": alerts.local(now - started), **fields}
        await self.stage.client.alert(alerts.batch(now, reason, self.task, TONIGHT, self.task, **own))

    async def fail(self, **fields):
        def first_message():
            known = {run.first.incident for run in self.stage.runs if run.first}
            own = (each for each in self.stage.inbox.of(self.receiver) if f".{self.task} " in each.title)
            return next((each for each in own if each.incident not in known), None)

        await self.alert("ERROR", started=600, **fields)
        self.first = await self.expect("the first message", first_message)
        self.due.append("new")

    async def take(self):
        await self.next_step()
        await self.stage.client.act("ack", self.task)
        await self.hear("taken")

    async def finish(self):
        await self.next_step()
        await self.alert("FINISH")
        await self.hear("recovered")

    async def hear_ring(self, person):
        await self.expect(f"a call to {person}", lambda: self.stage.codes_rung(person))

    def problems(self):
        types = [each.type for each in self.heard]
        told = [kind for kind, _ in itertools.groupby(types) if kind != "reminder"]
        if self.may_be_taken:
            told = [kind for kind in told if kind != "taken"]
        if told != self.due:
            yield f"heard {told}, and not {self.due}"
        if "taken" in types and "reminder" in types[types.index("taken") :]:
            yield "was reminded of after it was taken"
        if "recovered" in types and types[-1] != "recovered":
            yield "was told of after its end"
        if len({each.code for each in self.heard}) > 1:
            yield "changed its code"
        if self.task == "night" and self.first and self.first.who != [on_call(self.number)]:
            yield f"mentioned {self.first.who}, who is not on call"
        for kind in self.due:
            ids = [each.id for each in self.heard if each.type == kind]
            if len(set(ids) - {None}) > 1 or len(ids) > _MOST_COPIES:
                yield f"heard {kind} under the ids {ids}"
        if self.outcomes:
            yield from self._problems_of_rerun()

    def _problems_of_rerun(self):
        """No call is right only if someone was told that the outcome is unknown, and so to look in Dataphin."""
        calls = self.stage.calls_for(self)
        made = sum(outcome in ("done", "unchanged") for outcome in self.outcomes)
        is_right = made <= 1 if calls == 1 else calls == 0 and not made and "unknown" in self.outcomes
        if not is_right:
            yield f"had {calls} calls to Dataphin for two wishes, which were answered {self.outcomes}"


async def fails_twice(run):
    await run.fail()
    await run.hear_reminder()
    await run.next_step()
    await run.alert("ERROR")
    await run.hear("failed_again")
    await run.hear_reminder()
    await run.take()
    await run.finish()


async def is_rerun(run):
    """Two people wish it at once, and so through both servers."""
    dataphin = run.stage.dataphin
    ended = int(time.time())
    dataphin.knows(run.task, "FAILED", ended, run.task, date=TONIGHT, instance=run.instance)
    dataphin.tries[run.instance] = [{"Status": "FAILED", "EndTime": alerts.local(ended)}]
    await run.fail()
    await run.hear_reminder()
    await run.next_step()
    run.outcomes = await asyncio.gather(*(run.stage.client.rerun(run.first.root) for _ in range(2)))
    if "done" in run.outcomes:
        await run.hear("taken")
    else:
        run.may_be_taken = True  # By a request whose answer was lost.
    await run.finish()


async def rings_the_rota(run):
    """Someone covers the rota and is rung. Nobody takes it, so the lead is told and the task's owner is rung."""
    inbox = run.stage.inbox
    person = on_call(run.number)

    def hand_offs():
        return [each for each in inbox.of("night") if each.type == "hand_off" and each.title.startswith(f"{person} ")]

    def escalations():
        return [each for each in inbox.of("lead") if (each.type, each.code) == ("escalated", run.first.code)]

    await run.stage.client.cover(ROTA, person)
    await run.expect(f"the hand-off to {person}", hand_offs)
    await run.next_step()
    await run.fail(node_owner=owner(run.number))
    await run.hear_ring(person)
    await run.hear_ring(owner(run.number))
    await run.expect("the lead's message", escalations)
    await run.take()
    await run.finish()


# Ten tasks that fail within ten minutes would be one incident, so nine fail again and again.
_STORIES = {
    "night": rings_the_rota,
    **{f"followed_{number}": fails_twice for number in (1, 2, 3, 4)},
    **{f"followed_{number}": is_rerun for number in (5, 6, 7, 8)},
}


class Stage:
    """Stories go on while it `is_playing`. Once it `is_ending`, those that have begun hurry to their ends."""

    def __init__(self, cluster, client, first_seed, tasks):
        self.client = client
        self.inbox = cluster.inbox
        self.dataphin = cluster.dataphin
        self.first_seed = first_seed
        self.runs = []
        self.is_playing = asyncio.Event()
        self.is_ending = False
        self._voice = cluster.voice
        self._phones = cluster.phones
        self._playing = {task: tasks.create_task(self._repeat(task)) for task in _STORIES}
        self._reported = set()

    def play(self):
        self.is_playing.set()

    async def _repeat(self, task):
        for number in itertools.count():
            run = Run(self, task, number)
            await run.next_step()
            if self.is_ending or (task == "night" and on_call(number) not in self._phones):
                return
            self.runs.append(run)
            await _STORIES[task](run)
            run.awaits = ""

    def rest(self):
        self.is_playing.clear()

    def end(self):
        self.is_ending = True

    def stop(self):
        for task in self._playing.values():
            task.cancel()

    def codes_rung(self, person):
        return {call.variables["code"] for call in list(self._voice.calls) if call.number == self._phones[person]}

    def calls_for(self, run):
        return len(self.dataphin.tries[run.instance]) - 1

    async def check_all_heard(self):
        is_over = all(task.done() for task in self._playing.values())
        waiting = [f"{run.name} waits for {run.awaits}" for run in self.runs if run.awaits]
        return waiting or (["stories have not ended"] if self.is_ending and not is_over else [])

    def give_up_waiting(self):
        """A story that is stuck is told of once, and its task is not used again."""
        for run in self.runs:
            if run.awaits:
                run.awaits = ""
                self._playing[run.task].cancel()

    def new_problems(self):
        """It looks at all incidents so far, and leaves out what an earlier seed has failed for."""
        new = sorted(set(self._problems()) - self._reported)
        self._reported.update(new)
        return new

    def _problems(self):
        found = [f"{run.name} {problem}" for run in self.runs for problem in run.problems()]
        known = {run.first.incident for run in self.runs if run.first}
        heard = [each for name in ("followed", "night") for each in self.inbox.of(name)]
        found += {
            f"a stray message: {each.type}, {each.title}"
            for each in heard
            if each.incident not in known and each.type != "hand_off"
        }
        found += [f"Dataphin got a call that is no plain rerun: {each}" for each in self.dataphin.faults]
        return found + list(self._problems_of_calls())

    def _problems_of_calls(self):
        """Each person is rung about their own night's incident, and about nothing else."""
        nights = [run for run in self.runs if run.task == "night" and run.first]
        due = {name(run.number): {str(run.first.code)} for run in nights for name in (on_call, owner)}
        for person in self._phones:
            if (rung := self.codes_rung(person)) != due.get(person, set()):
                yield f"{person} was rung about {sorted(rung)}, and not {sorted(due.get(person, ()))}"

    def totals(self):
        heard = Counter(each.type for run in self.runs for each in run.heard)
        ids = Counter(each.id for run in self.runs for each in run.heard if each.id)
        wished = [run for run in self.runs if run.outcomes]
        calls = Counter(map(self.calls_for, wished))
        notifiers = len(list(itertools.groupby(self.inbox.senders())))
        yield f"Incidents followed: {len(self.runs)}, by {heard.total()} messages ({ids.total() - len(ids)} repeats)"
        yield "  " + ", ".join(f"{kind} {count}" for kind, count in sorted(heard.items()))
        yield f"The notifier's lease passed on {max(notifiers - 1, 0)} times"
        yield f"The rota: {sum(run.task == 'night' for run in self.runs)} covers and {len(self._voice.calls)} calls"
        yield (
            f"Reruns wished twice at once: {len(wished)}. One call: {calls[1]}. None: {calls[0]}."
            f" More: {len(wished) - calls[0] - calls[1]}"
        )
        outcomes = Counter(str(outcome) for run in wished for outcome in run.outcomes)
        yield "  " + ", ".join(f"{outcome} {count}" for outcome, count in sorted(outcomes.items()))
