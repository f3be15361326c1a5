import pytest

from tests.support.dataphin import Dataphin


@pytest.fixture
def dataphin():
    with Dataphin() as stand_in:
        yield stand_in
