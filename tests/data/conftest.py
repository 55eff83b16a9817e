from pathlib import Path

import pytest

from levbench.data.clean import unpack
from levbench.data.simulate import Simulation, simulate
from levbench.data.split import make_dataset


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LEVBENCH_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def pool():
    """Thirty references, each with its reads."""
    simulation = Simulation(oligos=30, length=80, substitution=0.02, deletion=0.01, quality=20)
    return [cluster for cluster in unpack(simulate(simulation)) if cluster[1]]


@pytest.fixture(scope="session")
def expected(pool):
    return make_dataset(pool)


@pytest.fixture
def write(tmp_path):
    def write(content, name="data.txt"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture(scope="session")
def real():
    folder = Path(__file__).parents[3] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real reads are not in ../shared/data")
    return folder
