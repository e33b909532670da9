"""Whatever a second deployment does on the live store, the first one's files stay."""

import shutil
import sqlite3
from contextlib import closing

import psycopg
import pytest
import sqlalchemy as sa

from reward_audit.deployment import DATABASE_FILE, DeploymentSettings
from reward_audit.storage import backups, catalogue, jobs, tables
from reward_audit.storage import files as stored
from tests.support.catalogue import Project
from tests.support.deployment import Deployment

AT_ONCE = {"orphan_grace_seconds": 1e-6}


def fill(backend, name):
    """A dataset and a result file. Returns their keys."""
    project = Project(backend)
    dataset = project.add_dataset(name)
    job = project.finish(project.submit(name, dataset=name), {}, {"rewards.npz": name})
    with project.writing() as tenant:
        return [dataset.key, tenant.get(tables.Job, job.id).files[0].key]


def delete_everything(backend):
    with Project(backend).writing() as tenant:
        made = tenant.session.scalars(tenant.select(tables.Job)).all()
    for job in made:
        jobs.delete(backend, job.project, job.id, job.kind)
    with backend.writing("default") as tenant:
        for row in tenant.session.scalars(tenant.select(tables.Dataset)).all():
            catalogue.delete(tenant, row)
    stored.collect(backend)


def copy_database(live, other):
    if (url := live.environment.get("REWARD_AUDIT_DATABASE_URL")) is None:
        (other.folder / "data").mkdir()
        with (
            closing(sqlite3.connect(live.folder / "data" / DATABASE_FILE)) as source,
            closing(sqlite3.connect(other.folder / "data" / DATABASE_FILE)) as target,
        ):
            return source.backup(target)
    server, _, name = url.rpartition("/")
    with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE copy_{name} TEMPLATE {name}")
    return other.configure(database_url=f"{server}/copy_{name}")


def restore_backup(live, other):
    with live.configured():
        backups.save(DeploymentSettings(), other.folder / "backup")
    with other.configured():
        backups.restore(DeploymentSettings(), other.folder / "backup")


@pytest.mark.parametrize(
    "begin",
    [lambda live, other: None, copy_database, restore_backup],
    ids=["empty", "copied", "restored"],
)
def test_another_database_deletes_its_own_files_and_no_others(begin, deployment, fleet, tmp_path):
    other = Deployment(tmp_path / "other", fleet)
    other.configure(store_url=deployment.store_url, **AT_ONCE)
    with deployment.backend(migrate=True) as live:
        keys = fill(live, "before")
    begin(deployment, other)
    with deployment.backend() as live, other.backend(migrate=True) as second:
        keys += [*fill(live, "after"), stored.put(live, Project(live).file("f", "on its way")).key]
        own = fill(second, "own")
        delete_everything(second)
        assert all(map(live.objects.exists, keys))
        assert not any(map(live.objects.exists, own))


def test_a_restore_on_the_live_store_outlives_the_originals_files(deployment, fleet, tmp_path):
    other = Deployment(tmp_path / "other", fleet)
    other.configure(store_url=deployment.store_url)
    deployment.configure(**AT_ONCE)
    with deployment.backend(migrate=True) as live:
        keys = fill(live, "first")
        restore_backup(deployment, other)
        delete_everything(live)
    with other.backend() as second, second.session() as session:
        assert not any(map(second.objects.exists, keys))
        assert second.objects.read(session.scalars(sa.select(tables.Dataset.key)).one()) == b"first"


def test_a_database_that_moved_deletes_again_once_it_adopts(deployment, fleet, tmp_path):
    other = Deployment(tmp_path / "other", fleet)
    other.configure(store_url=deployment.store_url, **AT_ONCE)
    with deployment.backend(migrate=True) as live:
        keys = fill(live, "first")
    copy_database(deployment, other)
    with other.backend() as moved:
        delete_everything(moved)
        assert (stored.spared(moved), stored.adopt(moved), stored.collect(moved)) == (2, 2, 2)
        assert not any(map(moved.objects.exists, keys))


def test_a_data_folder_that_is_copied_whole_owns_its_copies(tmp_path):
    first, second = Deployment(tmp_path / "first"), Deployment(tmp_path / "second")
    second.configure(**AT_ONCE)
    with first.backend(migrate=True) as backend:
        keys = fill(backend, "first")
    shutil.copytree(first.folder / "data", second.folder / "data")
    with first.backend() as original, second.backend() as copy:
        delete_everything(copy)
        assert all(original.objects.exists(key) > copy.objects.exists(key) for key in keys)


def test_only_old_files_that_nothing_refers_to_are_collected(deployment):
    with deployment.backend(migrate=True) as backend:
        used = fill(backend, "used")
        stray = stored.put(backend, Project(backend).file("f", "left by a crash")).key
        assert stored.collect(backend) == 0
    deployment.configure(**AT_ONCE)
    with deployment.backend() as backend:
        assert stored.collect(backend) == 1
        assert [backend.objects.exists(key) for key in (*used, stray)] == [True, True, False]
