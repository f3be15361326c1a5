"""`POST /api/v1/alerts`: the URL for Dataphin's custom message channel."""

import email.message
import json
import time
from contextlib import suppress
from urllib.parse import parse_qsl, unquote_to_bytes

from fastapi import APIRouter, Request
from fastapi.responses import JSONResponse

from bridge.alarms.reading.results import iso_time
from bridge.common.errors import BridgeError
from bridge.common.logs import log
from bridge.runtime.timeouts import within
from bridge.shell.web.auth.access import needs
from bridge.shell.web.auth.tokens import Role
from bridge.shell.web.service import Service, Serving
from bridge.sources.intake.intake import Batch
from bridge.sources.intake.parser import Parsed
from bridge.sources.intake.rejects import Reject, save_rejects
from bridge.sources.messages.envelope import Unreadable, parse
from bridge.sources.messages.files import Message

router = APIRouter(prefix="/api/v1")

MAX_ALERTS = 1_000
_KAFKA_WITHIN = 3
_KAFKA_REST = 10
# GB 18030 holds the other two, and senders that say GB2312 nearly always mean GBK.
_CHARSETS = {
    **dict.fromkeys(["gbk", "x-gbk", "cp936", "gb2312", "gb18030"], "gb18030"),
    **{name: name for name in ("big5", "shift-jis", "euc-jp", "euc-kr", "iso-8859-1", "windows-1252")},
}

_ALERT = {
    "type": "object",
    "required": ["message_type"],
    "properties": {
        "message_type": {"type": "string"},
        "receiver_message": {"type": "string"},
        "message_metadata": {"type": ["object", "string"]},
    },
}
_BODIES = {
    "application/json": {"schema": {"anyOf": [_ALERT, {"type": "array", "items": _ALERT, "maxItems": MAX_ALERTS}]}},
    "application/x-www-form-urlencoded": {"schema": _ALERT},
    "multipart/form-data": {"schema": _ALERT},
}


@router.post("/alerts", dependencies=[needs(Role.INTAKE)], openapi_extra={"requestBody": {"content": _BODIES}})
async def take_alerts(request: Request, service: Serving) -> JSONResponse:
    """Takes one alert or an array. 200: all are durable. 422: so are all but those listed, kept as rejects."""
    now = service.db.now()
    contents = await _contents(request)
    if len(contents) > MAX_ALERTS:
        return JSONResponse({"detail": f"The array holds over {MAX_ALERTS} alerts"}, 413)
    batch = Batch()
    accepted = []
    rejected = []
    for position, content in enumerate(contents):
        taken = service.intake.take(Message(content, f"http {iso_time(now, service.db.zone)} #{position}", now))
        batch.add(taken)
        if isinstance(taken, Reject):
            rejected.append({"position": position, "cause": taken.cause})
        else:
            accepted.append(taken)
    unkept = len(contents)
    try:
        with service.metrics.write_seconds.time():
            await _keep_alerts(service, accepted, batch)
        unkept = len(batch.rejects)
        await save_rejects(service.db.store, batch.rejects)
    except BridgeError as error:
        service.metrics.refused.inc(unkept)
        service.health.note_refusal(error.words)
        log.error("answered 503, since alerts cannot be stored", alerts=unkept, cause=str(error))
        raise
    answer = {"accepted": len(accepted), "rejected": rejected}
    if rejected:
        return JSONResponse(answer | {"detail": f"Rejected: {batch.rejects[0].cause}"}, 422)
    return JSONResponse(answer)


async def _keep_alerts(service: Service, accepted: list[Parsed], batch: Batch) -> None:
    """Dataphin may never send an alert again, so one that Kafka cannot take goes straight to the store."""
    if service.publish and time.monotonic() > service.kafka_rests_until:
        try:
            await within(service.publish(accepted), _KAFKA_WITHIN)
            return
        except (BridgeError, TimeoutError) as error:
            service.kafka_rests_until = time.monotonic() + _KAFKA_REST
            log.warning("alerts go straight to the store", cause=str(error) or "Kafka is not answering")
        except Unreadable:
            pass  # It grew past the limit when it was stamped, so the worker would reject it.
    await service.intake.engine.apply_alerts(batch.observations)


async def _contents(request: Request) -> list[bytes]:
    """Each message in the body, as JSON. What cannot be taken apart is one message, and will be a reject."""
    body = await request.body()
    content_type = email.message.Message()
    content_type["Content-Type"] = request.headers.get("content-type", "")
    kind = content_type.get_content_type()
    if kind == "multipart/form-data":
        async with request.form(max_files=0) as form:
            return [_as_json(dict(form))]
    charset = _charset(content_type.get_content_charset("utf-8"))
    if charset != "utf-8":
        with suppress(UnicodeError):
            body = body.decode(charset).encode()
    try:
        parsed = parse(body)
    except Unreadable:
        # curl -d sends JSON under the form's content type too.
        is_form = kind == "application/x-www-form-urlencoded" and not body.lstrip().startswith((b"{", b"["))
        return [_form_as_json(body, charset) if is_form else body]
    try:
        return [_as_json(each) for each in parsed] if isinstance(parsed, list) else [body]
    except RecursionError:
        return [body]


def _charset(declared: str) -> str:
    """One that is not known is taken for UTF-8, so that a body which is not becomes a reject that says so."""
    return _CHARSETS.get(declared.replace("_", "-"), "utf-8")


def _form_as_json(body: bytes, charset: str) -> bytes:
    try:
        fields = parse_qsl(body.decode(), encoding=charset, errors="strict")
    except UnicodeDecodeError:
        return unquote_to_bytes(body)
    return _as_json(dict(fields)) if fields else body


def _as_json(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace")
