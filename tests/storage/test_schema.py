import json
import shutil
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from reward_audit.storage import tables
from tests.support.deployment import Deployment
from tests.support.servers import free_port

RELEASED = sorted((Path(__file__).parents[1] / "fixtures").glob("schema-*.zip"))


def test_the_migrations_build_what_the_tables_declare(deployment):
    def ours(name, kind, parents):
        return kind != "table" or name in tables.Base.metadata.tables

    with deployment.backend(migrate=True) as backend, backend.engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"include_name": ours})
        assert compare_metadata(context, tables.Base.metadata) == []


def test_an_empty_or_an_unknown_schema_is_refused_with_what_to_do(deployment):
    assert "reward-audit admin migrate" in deployment.run("worker").stderr
    with deployment.backend(migrate=True) as backend, backend.session() as session:
        session.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    refused = deployment.run("serve", "--port", 0)
    assert (refused.returncode, "Upgrade Reward Audit" in refused.stderr) == (4, True)


def test_a_database_that_cannot_be_reached_does_not_show_its_password(tmp_path):
    url = f"postgresql://audit:open-sesame@127.0.0.1:{free_port()}/none"
    refused = Deployment(tmp_path).run("admin", "migrate", REWARD_AUDIT_DATABASE_URL=url)
    assert (refused.returncode, "cannot be used" in refused.stderr) == (4, True)
    assert "open-sesame" not in refused.stderr


def holds(found, expected):
    """Later releases may add fields, and nothing else."""
    if isinstance(expected, dict):
        return all(key in found and holds(found[key], value) for key, value in expected.items())
    if isinstance(expected, list):
        return len(found) == len(expected) and all(map(holds, found, expected))
    return found == expected


@pytest.mark.parametrize("archive", RELEASED, ids=lambda path: path.stem)
def test_every_released_schema_opens_whole(archive, deployment, fleet, files, tmp_path):
    old = Deployment(tmp_path / "old") if fleet else deployment
    shutil.unpack_archive(archive, old.folder / "data")
    expected = json.loads((old.folder / "data/expected.json").read_text())
    if fleet:
        assert old.run("admin", "migrate").returncode == 0
        assert old.run("admin", "backup", tmp_path / "backup").returncode == 0
        assert deployment.run("admin", "restore", tmp_path / "backup").returncode == 0
    deployment.serve()
    with deployment.http() as http, deployment.client() as client:
        for path, resource in expected["resources"].items():
            assert holds(http.get(path).json(), resource), path
            if resource.get("status") == "succeeded":
                assert http.get(f"{path}/report").status_code == 200
                sizes = [
                    len(http.get(f"{path}/files/{f['name']}").content) for f in resource["files"]
                ]
                assert sizes == [file["size"] for file in resource["files"]]
        assert client.audits.handle(expected["queued"]).wait().verdict == "pass"
        assert client.models.upload(files.goal, "good").version == 2
    with deployment.backend() as backend:
        for change in (
            sa.update(tables.Decision).values(verdict="pass"),
            sa.delete(tables.Decision),
        ):
            with (
                pytest.raises(sa.exc.IntegrityError, match="immutable"),
                backend.session() as session,
            ):
                session.execute(change)
