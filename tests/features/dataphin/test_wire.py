"""Each call is what Alibaba's SDK sends for the same question."""

from alibabacloud_dataphin_public20230630 import models
from alibabacloud_dataphin_public20230630.client import Client
from alibabacloud_tea_openapi.utils_models import Config

from bridge.features.dataphin.sync import Sync
from bridge.features.demo.samples import alerts
from bridge.features.failures.reading.rules import load_rules
from tests.support.dataphin import KEY_ID, SECRET, parameters_of
from tests.support.stores import NOW, feed

_METHODS = {
    "GetPhysicalInstance": "get_physical_instance",
    "GetPhysicalInstanceLog": "get_physical_instance_log",
    "ListInstances": "list_instances",
    "GetInstanceUpDownStream": "get_instance_up_down_stream",
    "GetDataSourceDependencies": "get_data_source_dependencies",
    "ListAlertNotifications": "list_alert_notifications",
}


async def test_the_sdk_sends_the_same_parameters_in_the_same_places(bridge, dataphin, monkeypatch):
    for name in ("HTTP_PROXY", "http_proxy"):
        monkeypatch.delenv(name, raising=False)  # The SDK would use it for loopback too.
    sent = [alerts.batch(NOW - 60, "ERROR", task) for task in "abcd"]
    await feed(bridge, [*sent, alerts.quality(NOW - 60, "DATA_SOURCE", "db", object_id="7001")])
    for task in "abcd":
        dataphin.knows(task, "FAILED")
    dataphin.knows("unlisted").project_id = "1"
    await feed(bridge, [alerts.batch(NOW - 60, "ERROR", "unlisted")])
    dataphin.readers["7001"] = ["a"]

    sync = Sync(bridge, dataphin.access())
    sync.read_logs(load_rules(None))

    assert (await sync.once()).errors == {}

    ours = dict(zip(dataphin.actions, dataphin.received, strict=True))
    assert ours.keys() == _METHODS.keys()
    endpoint = dataphin.url.removeprefix("http://")
    sdk = Client(Config(access_key_id=KEY_ID, access_key_secret=SECRET, endpoint=endpoint, protocol="http"))
    for action, request in ours.items():
        # The model drops any parameter that it does not know.
        question = getattr(models, f"{action}Request")().from_map(parameters_of(request))
        assert getattr(sdk, _METHODS[action])(question).body.success
        theirs = dataphin.received[-1]
        assert (theirs.query, parameters_of(theirs)) == (request.query, parameters_of(request))
        assert theirs.headers["x-acs-version"] == request.headers["x-acs-version"]


def test_the_sdk_knows_each_field_of_the_stand_ins_deliveries(dataphin):
    dataphin.sent(alerts.batch(NOW, "ERROR", "orders"), NOW)
    answer = {"ListResult": {"TotalCount": 1, "Data": dataphin.deliveries}}

    assert models.ListAlertNotificationsResponseBody().from_map(answer).to_map()["ListResult"]["Data"] == [
        each | {"AlertReason": each["AlertReason"] | {"AlertReasonParamList": []}} for each in dataphin.deliveries
    ]
