import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from reward_audit.storage import tables
from tests.support.deployment import Deployment
from tests.support.servers import free_port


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
