import pytest
from traffic.small_hall import hall

import nogo


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """The small hall's map, its log, and their zones."""
    path, log = hall(tmp_path_factory.mktemp("hall"))
    return path, log, nogo.zones(path, log, radius=0.25)
