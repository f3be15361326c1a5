"""Servers that die. These tests start their own, so that they can kill them."""

import time

import pytest

from tests.support.deployment import Deployment, shuffled_twice, steady_night
from tests.support.program import eventually
from tests.support.servers import Cassandra, Kafka
from tests.support.soak import SEED, sized
from tests.support.stores import fresh_name


@pytest.fixture(scope="module")
def servers():
    with Cassandra(durable=True) as cassandra, Kafka() as kafka:
        yield {"Cassandra": cassandra, "Kafka": kafka}


@pytest.mark.parametrize("name", ["Cassandra", "Kafka"])
def test_a_server_is_killed_mid_stream_and_comes_back(servers, name):
    deployment = Deployment(f"cassandra://{servers['Cassandra'].address}/{fresh_name()}", servers["Kafka"].address)
    sent, run = steady_night(sized(2_000, 20_000), SEED), deployment.run
    arriving = shuffled_twice(sent, SEED)
    run("init")
    with run.running("worker") as stays, run.running("worker") as leaves:
        deployment.send(arriving[:100])
        deployment.wait_until_read(stays, leaves)
        written = deployment.revisions()
        deployment.send(arriving[100::2])
        eventually(lambda: deployment.revisions() > written)
        servers[name].kill()
        try:
            for worker in (stays, leaves):
                worker.wait_for_log(f"{name} at {servers[name].address} is not answering")
            if name == "Cassandra":
                time.sleep(2)
                committed = deployment.committed()
                deployment.send(arriving[101::2])
            assert leaves.stop() == 0
            if name == "Cassandra":
                assert deployment.committed() == committed
        finally:
            servers[name].start()
        stays.wait_for_log("recovered")
        if name == "Kafka":
            deployment.send(arriving[101::2])
        deployment.wait_until_read(stays)
        deployment.assert_tables_match(sent)
