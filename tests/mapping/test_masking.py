"""No form of a rejected message may keep a phone or an e-mail address."""

import base64
import gzip
import json
import re
from urllib.parse import quote, urlencode

import pytest

from bridge.core.model import address_of
from bridge.mapping.masking import fit_to_keep
from bridge.samples import alerts
from tests.support.stores import NOW, observe

ALERT = alerts.batch(NOW, "ERROR", "orders")
TEXT = json.dumps(ALERT)
PHONE = ALERT["receiver_phone"]
MAIL = ALERT["receiver_email"]

FORMS = {
    "whole": TEXT,
    "cut off": TEXT[:-12],
    "quoted": json.dumps({"wrapped": TEXT}),
    "quoted twice": json.dumps({"a": json.dumps({"b": TEXT})}),
    "an alias": TEXT.replace("receiver_phone", "tel").replace("message_type", "type"),
    "single quotes": repr(ALERT),
    "a form": urlencode(ALERT),
    "URL-encoded JSON": quote(TEXT),
    "URL-encoded twice": quote(quote(TEXT)),
    "CSV": f"Dataphin,{PHONE},{MAIL}",
    "XML": "".join(f"<{key}>{value}</{key}>" for key, value in ALERT.items()),
    "camelCase": json.dumps({"messageType": "X", "receiverPhone": PHONE, "mail": MAIL}),
    "names and values": json.dumps([{"name": name, "value": value} for name, value in ALERT.items()]),
    "a number": json.dumps({"phone": int(PHONE), PHONE: 1}),
    "an unquoted number": '{"receiver_phone": +86 136 0000 0001, "to": oncall1@recipients.example}',
    "spaced out": "call (136) 0000-0001 or 136.0000.0001",
    "UTF-16": f"{PHONE} {MAIL}".encode("utf-16"),
    "GBK": json.dumps(ALERT, ensure_ascii=False).encode("gbk"),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_reject_loses_phones_and_addresses(form):
    content = FORMS[form] if isinstance(FORMS[form], bytes) else FORMS[form].encode()
    kept = fit_to_keep(content, {"receiver_phone": ["tel"]}).decode()
    assert kept and not re.search(r"0000\W*0001|recipi", kept), kept


@pytest.mark.parametrize(("encode", "kept"), [(gzip.compress, b""), (base64.b64encode, b"***")])
def test_what_is_packed_is_not_kept(encode, kept):
    assert fit_to_keep(encode(TEXT.encode()), {}) == kept


def test_a_reject_can_still_become_the_alarm_that_it_was_meant_to():
    assert observe(json.loads(fit_to_keep(TEXT.encode(), {}))) == observe(ALERT)
    aliased = json.loads(fit_to_keep(TEXT.replace("message_type", "type").encode(), {}))
    (found,) = observe(aliased | {"message_type": aliased["type"]})
    (meant,) = observe(ALERT)
    assert (found.time, address_of(found), found.alert.event_id) == (
        meant.time,
        address_of(meant),
        meant.alert.event_id,
    )
