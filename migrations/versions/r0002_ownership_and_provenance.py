"""Who owns each stored file, what made each decision, and where each name points."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    _ownership()
    _names()
    _provenance()
    _withdrawals()
    _behaviours()
    _own_simulators()


def _ownership() -> None:
    op.create_table(
        "stored_files",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("key", name="pk_stored_files"),
    )
    # This database may be a copy that shares them. Only the one beside the store is surely not.
    op.execute(
        "INSERT INTO stored_files (key, owner, created_at) "
        "SELECT key, 'beside the store', CURRENT_TIMESTAMP "
        "FROM (SELECT key FROM datasets UNION SELECT key FROM job_files) AS used"
    )


def _names() -> None:
    for table in ("models", "datasets", "gates"):
        op.add_column(
            table, sa.Column("recency", sa.BigInteger(), nullable=False, server_default="0")
        )
    op.create_table(
        "deleted_versions",
        sa.Column("project", sa.Text(), nullable=False),
        sa.Column("noun", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("version", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["project"], ["projects.name"], name="fk_deleted_versions_project"),
        sa.PrimaryKeyConstraint("project", "noun", "name", "version", name="pk_deleted_versions"),
    )


def _provenance() -> None:
    for table, name, kind in (
        ("datasets", "reader_version", sa.BigInteger()),
        ("decisions", "reader_version", sa.BigInteger()),
        ("decisions", "method_version", sa.Text()),
    ):
        op.add_column(table, sa.Column(name, kind, nullable=False, server_default="1"))


def _withdrawals() -> None:
    op.create_table(
        "withdrawals",
        sa.Column("decision_id", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("key_id", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["decision_id"], ["decisions.id"], name="fk_withdrawals_decision_id"
        ),
        sa.ForeignKeyConstraint(["key_id"], ["keys.id"], name="fk_withdrawals_key_id"),
        sa.PrimaryKeyConstraint("decision_id", name="pk_withdrawals"),
    )
    if op.get_bind().dialect.name == "sqlite":
        for change in ("update", "delete"):
            op.execute(
                f"CREATE TRIGGER withdrawals_no_{change} BEFORE {change} ON withdrawals "
                "BEGIN SELECT RAISE(ABORT, 'decisions are immutable'); END"
            )
        return
    op.execute(
        "CREATE TRIGGER withdrawals_no_change BEFORE UPDATE OR DELETE OR TRUNCATE ON withdrawals "
        "EXECUTE FUNCTION refuse_change()"
    )


def _behaviours() -> None:
    op.add_column("jobs", sa.Column("known_exploits", sa.JSON(none_as_null=True), nullable=True))
    op.create_table(
        "kept_behaviours",
        sa.Column("audit_id", sa.Text(), nullable=False),
        sa.Column("environment", sa.Text(), nullable=False),
        sa.Column("exploit", sa.Boolean(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("project", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["audit_id"], ["jobs.id"], name="fk_kept_behaviours_audit_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["project"], ["projects.name"], name="fk_kept_behaviours_project"),
        sa.PrimaryKeyConstraint("id", name="pk_kept_behaviours"),
        sa.UniqueConstraint("audit_id", name="uq_kept_behaviours_audit_id"),
    )
    op.create_index(
        "ix_kept_behaviours_project_environment", "kept_behaviours", ["project", "environment"]
    )


def _own_simulators() -> None:
    op.create_table(
        "tasks",
        sa.Column("version", sa.BigInteger(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("summary", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("recency", sa.BigInteger(), nullable=False, server_default="0"),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("project", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["project"], ["projects.name"], name="fk_tasks_project"),
        sa.ForeignKeyConstraint(["sha256"], ["blobs.sha256"], name="fk_tasks_sha256"),
        sa.PrimaryKeyConstraint("id", name="pk_tasks"),
        sa.UniqueConstraint("project", "name", "sha256", name="uq_tasks_project_name_sha256"),
        sa.UniqueConstraint("project", "name", "version", name="uq_tasks_project_name_version"),
    )
    op.create_index("ix_tasks_sha256", "tasks", ["sha256"])
    with op.batch_alter_table("job_inputs") as inputs:
        inputs.add_column(sa.Column("task_id", sa.Text(), nullable=True))
        inputs.create_foreign_key("fk_job_inputs_task_id", "tasks", ["task_id"], ["id"])
    op.create_index("ix_job_inputs_task_id", "job_inputs", ["task_id"])
    op.add_column("decisions", sa.Column("task_sha256", sa.Text(), nullable=True))
    op.add_column("workers", sa.Column("environments", sa.JSON(none_as_null=True), nullable=True))
