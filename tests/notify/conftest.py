import pytest

from tests.support.stand_in import StandIn


@pytest.fixture
def hooks():
    with StandIn() as hooks:
        yield hooks
