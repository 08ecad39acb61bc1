"""A data folder that release e89c3d8 wrote: see `write_e89c3d8.py`."""

import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from signoff.core.review import RewindScope
from signoff.workspace.checkpoints.objects import store_name
from tests.fakes.fake_agent import FakeAgents
from tests.session.harness import bench_for, decisions, notices, prompts, said

WRITTEN_IN = "/tmp/signoff-release/shop"


def replace_in(database, columns, old, new):
    with closing(sqlite3.connect(database)) as db, db:
        for table, column in (name.split(".") for name in columns):
            db.execute(f"UPDATE {table} SET {column} = replace({column}, ?, ?)", (old, new))


@pytest.fixture
async def bench(user_environment, tmp_path):
    with tarfile.open(Path(__file__).with_name("e89c3d8.tar.gz")) as tar:
        tar.extractall(tmp_path, filter="data")
    project, data = (tmp_path / "shop").resolve(), tmp_path / "data" / "signoff"
    columns = ("sessions.directory", "sessions.record", "decisions.directory", "grants.directory")
    replace_in(data / "store.sqlite", columns, WRITTEN_IN, str(project))
    old, new = store_name(Path(WRITTEN_IN)), store_name(project)
    replace_in(data / "checkpoints" / "ledger.db", ["entries.store"], old, new)
    (data / "checkpoints" / "stores" / old).rename(data / "checkpoints" / "stores" / new)
    async with bench_for(user_environment, project, FakeAgents(), data) as bench:
        yield bench


async def resumed(bench, title):
    (hit,) = await bench.services.store.sessions(title)
    return await bench.resume(hit.record.id)


async def test_its_sessions_grants_and_record_open_whole(bench):
    store = bench.services.store
    assert [hit.record.title for hit in await store.sessions()] == ["Publish it", "Fix the total"]
    session = await resumed(bench, "café")
    assert prompts(session) == ["Fix the total", "Tidy up the café"]
    assert (said(session), session.view.draft) == ("Step 1 is done.Step 2 is done.", "not sent yet")
    assert (len(decisions(session)), notices(session)) == (4, "")
    grants = await store.grants(str(bench.project), session.id)
    assert {grant.rule: grant.session_id for grant in grants} == {
        "run(make step1)": None,
        "run(make step2)": session.id,
    }
    assert {line.request_id: (line.outcome, line.reason) for line in await store.decisions()} == {
        **dict.fromkeys(("edit1", "run1", "edit2", "run2"), ("allowed", "")),
        "push": ("denied", "not yet"),
    }


async def test_its_turns_can_be_undone(bench):
    session = await resumed(bench, "café")
    for prompt, total in (("Tidy up the café", 2), ("Fix the total", 1)):
        plan = await session.plan_undo()
        assert (await session.apply_undo(plan, plan.ticked)).prompt == prompt
        files = {path.name: path.read_text() for path in bench.project.iterdir()}
        assert files == {"cart.py": f"total = {total}\n", "old.txt": "to be deleted\n"}


@pytest.mark.parametrize(("number", "total", "told"), [(0, 1, False), (1, 2, True)])
async def test_it_can_go_back_to_any_of_its_prompts(bench, number, total, told):
    session = await resumed(bench, "café")
    plan = await session.plan_rewind(list(session.rewind_points())[number])
    await session.rewind(plan, RewindScope.BOTH, plan.files.plan.ticked)
    files = {path.name: path.read_text() for path in bench.project.iterdir()}
    assert (files, plan.warning) == ({"cart.py": f"total = {total}\n", "old.txt": "to be deleted\n"}, "")
    record = session.view.record
    assert (record.agent_session, "Step 1" in record.preamble, "Step 2" in record.preamble) == (None, told, False)
