import os
import socket
import uuid
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

# Before numpy and torch load: tests share two cores with the services that they start.
os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "ORT_DISABLE_TELEMETRY": "1"}
for name in [name for name in os.environ if name.startswith(("REWARD_AUDIT_", "AWS_"))]:
    del os.environ[name]
# An S3 client without these would ask the cloud's metadata address. This port refuses at once.
NO_STORE = socket.socket()
NO_STORE.bind(("127.0.0.1", 0))
os.environ |= {
    "AWS_ENDPOINT_URL": f"http://127.0.0.1:{NO_STORE.getsockname()[1]}",
    "AWS_ACCESS_KEY_ID": "dummy-key",
    "AWS_SECRET_ACCESS_KEY": "dummy-secret",
}

import pytest  # noqa: E402
from hypothesis import settings  # noqa: E402

from reward_audit.core import memo  # noqa: E402
from tests.support import servers  # noqa: E402
from tests.support.catalogue import Project  # noqa: E402
from tests.support.deployment import Deployment  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=20, database=None)
settings.load_profile("seeded")
# These files start first, so that no worker is left with a long one when the other has finished.
LONGEST_FIRST = [
    "release/test_packages.py",
    "repair/test_repair.py",
    "reports/test_browser.py",
    "test_samples.py",
    "judges/test_demonstrations.py",
    "audit/test_search.py",
    "irl/test_features.py",
    "client/test_command.py",
    "test_own_robot.py",
    "test_docs.py",
]


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: a long run of whole processes; runs with --slow")
    config.addinivalue_line("markers", "adapters: needs other simulators; runs with --adapters DIR")


def pytest_unconfigure():
    NO_STORE.close()


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also make the long whole-service runs")
    parser.addoption("--fleet", action="store_true", help="run on PostgreSQL and S3")
    parser.addoption("--release", action="store_true", help="also check packages and deploy/")
    parser.addoption("--samples", action="store_true", help="also check the known answers")
    parser.addoption("--adapters", type=Path, help="the folder of simulators' virtual environments")


def pytest_collection_modifyitems(config, items):
    optional = "slow", "fleet", "release", "samples", "adapters"
    off = [mark for mark in optional if not config.getoption(mark)]
    left_out = [item for item in items if any(map(item.get_closest_marker, off))]
    if config.getoption("fleet"):
        left_out += [item for item in items if item not in left_out and not _for_the_fleet(item)]
    config.hook.pytest_deselected(items=left_out)
    items[:] = sorted((item for item in items if item not in left_out), key=_place_in_queue)


def _for_the_fleet(item):
    """Whether a test can show more on PostgreSQL and S3 than it does on SQLite and a folder."""
    if item.get_closest_marker("fleet"):
        return True
    return "fleet" in item.fixturenames and not item.get_closest_marker("any_backend")


def _place_in_queue(item):
    file = item.path.relative_to(Path(__file__).parent).as_posix()
    return LONGEST_FIRST.index(file) if file in LONGEST_FIRST else len(LONGEST_FIRST)


@pytest.fixture(autouse=True)
def _nothing_is_remembered():
    memo.forget()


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


def _lasting(opening):
    """A backend whose settings do not stay in the environment of other tests."""
    with ExitStack() as stack:
        with patch.dict(os.environ):
            opened = stack.enter_context(opening)
        yield opened


@pytest.fixture(scope="session")
def backend(service):
    """The shared service's database and store."""
    yield from _lasting(service.backend())


@pytest.fixture(scope="session")
def idle_backend(fleet, tmp_path_factory):
    yield from _lasting(Deployment(tmp_path_factory.mktemp("idle"), fleet).backend(migrate=True))


@pytest.fixture
def project(idle_backend):
    """A project of its own, where no worker takes the jobs."""
    return Project(idle_backend, uuid.uuid4().hex)


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    from tests.support.files import Files

    return Files(tmp_path_factory.mktemp("files"))
