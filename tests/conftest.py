import os
from pathlib import Path

# Before numpy and torch load: tests share two cores with the services that they start.
os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
for name in [name for name in os.environ if name.startswith(("REWARD_AUDIT_", "AWS_"))]:
    del os.environ[name]

import pytest  # noqa: E402
from hypothesis import settings  # noqa: E402

from tests.support import servers  # noqa: E402
from tests.support.deployment import Deployment  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=20, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--fleet", action="store_true", help="run on PostgreSQL and S3")
    parser.addoption("--release", action="store_true", help="also check packages and deploy/")
    parser.addoption("--samples", action="store_true", help="also check the known answers")


def pytest_collection_modifyitems(config, items):
    off = [mark for mark in ("fleet", "release", "samples") if not config.getoption(mark)]
    left_out = [item for item in items if any(map(item.get_closest_marker, off))]
    config.hook.pytest_deselected(items=left_out)
    items[:] = [item for item in items if item not in left_out]


@pytest.fixture(scope="session")
def samples():
    folder = Path(__file__).parents[2] / "shared" / "samples"
    if not folder.is_dir():
        pytest.skip("the sample files are not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def fleet(request):
    """PostgreSQL and S3 with --fleet; else None, for SQLite and a folder."""
    if not request.config.getoption("fleet"):
        yield None
        return
    with servers.postgres() as database, servers.s3() as store:
        yield database, store


@pytest.fixture
def deployment(fleet, tmp_path):
    """A database and a store with nothing running, for tests that start and stop processes."""
    with Deployment(tmp_path / "deployment", fleet) as made:
        yield made


@pytest.fixture(scope="session")
def service(fleet, tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("service"), fleet) as made:
        made.serve()
        yield made


@pytest.fixture
def client(service):
    """A client of the shared service, in a project of its own."""
    with service.client(service.new_key()) as made:
        yield made


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    from tests.support.files import Files

    return Files(tmp_path_factory.mktemp("files"))
