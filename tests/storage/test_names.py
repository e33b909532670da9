import pytest

from reward_audit.storage import catalogue, names, tables
from reward_audit_client.resources.gates import GateSpec


def add(project, table, name, number):
    if table is tables.Model:
        return project.add_model(name, str(number))
    if table is tables.Dataset:
        return project.add_dataset(name, str(number))
    with project.writing() as tenant:
        return catalogue.add_gate(tenant, name, GateSpec(max_terms=number))


def found(project, table, reference):
    with project.writing() as tenant:
        row = names.lookup(tenant, table, reference)
    return row and row.id


def delete(project, row):
    with project.writing() as tenant:
        catalogue.delete(tenant, tenant.get(type(row), row.id))


each_kind = pytest.mark.parametrize("table", [tables.Model, tables.Dataset, tables.Gate])
versioned = pytest.mark.parametrize("table", [tables.Model, tables.Gate])


@each_kind
def test_known_bytes_move_the_name_back(project, table):
    first, second, again = (add(project, table, "walker", number) for number in (1, 2, 1))
    assert found(project, table, "walker") == found(project, table, "walker@latest") == first.id
    assert again.id == first.id != second.id
    with project.writing() as tenant:
        listed = tenant.session.scalars(tenant.select(table).where(names.is_latest(table)))
        assert [row.id for row in listed] == [first.id]
    delete(project, first)
    assert found(project, table, "walker") == second.id


@each_kind
def test_known_bytes_take_a_second_name_and_keep_their_first(project, table):
    first, _, second = (add(project, table, *each) for each in [("a", 1), ("b", 2), ("b", 1)])
    assert (found(project, table, "a"), found(project, table, "b")) == (first.id, second.id)
    assert first.sha256 == second.sha256


@each_kind
def test_no_name_takes_over_a_pin_an_id_or_a_hash_even_once_that_is_deleted(project, table):
    real = add(project, table, "deployed", 1)
    references = [real.id, real.sha256]
    references += [] if table is tables.Dataset else ["deployed@1"]
    impostors = [add(project, table, name, 2) for name in [*references, "deployed@latest"]]
    assert {found(project, table, each.name) for each in impostors} == {real.id}
    assert all(found(project, table, f"{each.name}@latest") == each.id for each in impostors)
    delete(project, real)
    assert {found(project, table, each) for each in references} == {None}


@versioned
def test_a_name_that_only_looks_like_a_pin_opens(project, table):
    row = add(project, table, "checkpoint@100", 1)
    assert found(project, table, "checkpoint@100") == row.id


@versioned
def test_a_version_number_is_never_used_twice(project, table):
    for row in [add(project, table, "hop", number) for number in (1, 2)]:
        delete(project, row)
    assert [add(project, table, "hop", number).version for number in (3, 2)] == [3, 4]
    assert found(project, table, "hop@2") is None
