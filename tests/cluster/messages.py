"""The routes, the stand-ins that they lead to, and what those have received."""

from dataclasses import dataclass

ROTA = "data"
_ENDS = ("recovered", "ended_unconfirmed")
_QUICK = {"wait": "2s", "update": "2s"}


def on_call(night):
    return f"oncall{night}"


def owner(night):
    return f"owner{night}"


def people(nights):
    """Each night has people of its own, since the voice service rings a number only five times in an hour."""
    names = ["regular", *(name(night) for night in range(nights) for name in (on_call, owner))]
    return {name: f"1360000{number:04}" for number, name in enumerate(names)}


def routes(hooks, voice, phones):
    """Each process has its own name in `$SENDER`, so that a message shows which of them is the notifier."""
    webhooks = ("team", "followed", "night", "lead", "admins")
    steps = [
        {"after": "2s", "to": "phone", "who": ROTA},
        {"after": "4s", "to": ["lead", "phone"], "who": "task_owner"},
    ]
    return {
        "people": {name: {"phone": phone} for name, phone in phones.items()},
        "rotas": {ROTA: {"people": ["regular"], "start": "2020-01-06 10:00", "turn": "7d", "fallback": "regular"}},
        "receivers": {
            **{name: {"webhook": {"url": f"{hooks.url}/{name}?sender=$SENDER"}} for name in webhooks},
            "phone": voice.settings(),
        },
        "routes": [
            {"match": {"project": "night"}, "to": "night", "who": ROTA, "escalate": steps, **_QUICK},
            {"match": {"project": "followed*"}, "to": "followed", "repeat": "5s", **_QUICK},
            {"to": "team", **_QUICK},
        ],
        "troubles_to": ["admins"],
    }


@dataclass
class Heard:
    """One message, or one part of a digest. A part has no `id` and no `who`."""

    type: str
    incident: str
    merged: list
    root: str
    title: str
    code: int
    id: str | None
    who: list | None

    @property
    def is_end(self):
        return self.type in _ENDS


class Inbox:
    def __init__(self, hooks):
        self._hooks = hooks
        self._read = 0
        self._heard = {}

    def of(self, receiver):
        """All that the receiver has got, oldest first."""
        for request in self._hooks.received[self._read :]:
            self._read += 1
            self._heard.setdefault(request.path.removeprefix("/"), []).extend(_parts(request))
        return self._heard.get(receiver, [])

    def about(self, incident, receiver):
        return [each for each in self.of(receiver) if each.incident == incident]

    def senders(self):
        """The name of the process that sent each message, oldest first."""
        return [request.query["sender"] for request in list(self._hooks.received)]


def _parts(request):
    data = request.json()["data"]
    for part in data.get("messages", [data]):
        yield Heard(
            type=part["type"],
            incident=part["incident"],
            merged=part["merged"],
            root=part["root"],
            title=part["title"] or "",
            code=part["code"],
            id=request.headers["webhook-id"] if part is data else None,
            who=part.get("who"),
        )
