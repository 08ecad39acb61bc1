"""An untracked `.env` stays outside, also where git does not ignore it."""

import shutil

import pytest

from signoff.core.secret_files import is_secret_path
from tests.sandbox.place import UNASKING, put, tell
from tests.session.harness import idle, notices

LIST = "find . -iname '.env*' -type f | LC_ALL=C sort | xargs"


@pytest.fixture(params=["repository", "plain folder"])
def place(place, request):
    put(place.project / ".gitignore", "!.env.local\n")
    if request.param == "plain folder":
        shutil.rmtree(place.project / ".git")
    for name in (".env", "web/.env.local", ".env.test", ".env.example"):
        put(place.project / name, "KEY=mine\n")
    return place


async def test_secrets_reach_neither_the_copy_nor_the_check_and_outlast_an_apply(place):
    check = f"{LIST}; ! grep -r KEY=later ."
    place.configure(f'[projects."{place.project}"]\ncopy = [".env.test"]\ncheck = "{check}"\n')
    async with place.session() as session:
        assert await place.run(session, LIST) == "./.env.example ./.env.test\n"
        assert notices(session).count("outside the sandbox: .env, web/.env.local") == 1
        await place.run(session, "echo 2 > cart.py")
        put(place.project / ".env.production", "KEY=later\n")
        plan = await session.plan_apply()
        assert [file.path for file in plan.files] == ["cart.py"]
        merged = await session.merge_apply(plan, plan.ticked)
        result = await session.check_tree(merged.tree)
        assert (result.exit_code, result.output.strip()) == (0, "./.env.example ./.env.test")
        assert (await session.apply(merged, is_checked=True)).paths == ("cart.py",)
    assert (place.project / ".env").read_text() == "KEY=mine\n"


async def test_the_agents_own_env_never_replaces_the_users(place):
    async with place.session() as session:
        await place.run(session, "echo KEY=made-up > .env")
        plan = await session.plan_apply()
        merged = await session.merge_apply(plan, {file.path: file.all_hunks for file in plan.files})
        assert [conflict.path for conflict in merged.conflicts] == [".env"]
        assert "may hold secrets" in merged.conflicts[0].why
        await session.hand_conflicts_to_agent(merged)
        await idle(session)
        assert "secret files stay out of it. The agent is asked to resolve .env." in notices(session)
        assert await place.run(session, "cat .env") == "KEY=made-up\n"


async def test_keys_that_the_user_fills_into_an_applied_env_stay_outside(place):
    place.configure(f'[projects."{place.project}"]\ncheck = "! grep -r KEY=later ."\n')
    async with place.session() as session:
        for text in ("KEY=", "KEY= OTHER="):
            await place.run(session, f"echo {text} > .env.new")
            plan = await session.plan_apply()
            merged = await session.merge_apply(plan, {".env.new": plan.files[0].all_hunks})
            await session.apply(merged, is_checked=False)
            assert (place.project / ".env.new").read_text() == f"{text}\n"
        put(place.project / ".env.new", "KEY=later\n")
        await place.run(session, "echo 2 > cart.py")
        plan = await session.plan_apply()
        merged = await session.merge_apply(plan, plan.ticked)
        assert (await session.check_tree(merged.tree)).exit_code == 0
        await session.apply(merged, is_checked=True)
    assert (place.project / ".env.new").read_text() == "KEY=later\n"


@pytest.mark.parametrize("place", ["repository"], indirect=True)
async def test_a_tracked_env_comes_along_and_an_ignored_one_gets_no_notice(place):
    put(place.project / ".gitignore", ".env\n.env.local\n")
    place.outside("git add .env.test")
    async with place.session() as session:
        assert await place.run(session, LIST) == "./.env.example ./.env.test\n"
        assert "outside the sandbox" not in notices(session)


@pytest.mark.parametrize("place", ["repository"], indirect=True)
async def test_resume_brings_what_copy_now_names_but_replaces_nothing_and_follows_no_link(place):
    for name in ("prod.env", ".envs/.production/.django", "keys/id_rsa"):
        put(place.project / name, "KEY=mine\n")
    (elsewhere := place.root / "elsewhere").mkdir()
    async with place.bench() as bench:
        session = await bench.new(UNASKING, sandbox=True)
        assert ".envs/.production/.django, keys/id_rsa, prod.env" in notices(session)
        assert "prod.env" not in await tell(session, "grep -rl KEY=mine .")
        await tell(session, f"echo own >.env.test; rm -r cart.py keys; ln -s {elsewhere} keys")
    names = '".env*", "cart.py", "web", "keys/id_rsa"'
    place.configure(f'[projects."{place.project}"]\ncopy = [{names}]\n')
    async with place.bench() as bench:
        session = await bench.resume(session.id)
        found = await place.run(session, "grep -rl KEY=mine . | LC_ALL=C sort | xargs; cat .env.test; echo 2 >>.env")
        assert found == "./.env ./.env.example ./.envs/.production/.django ./web/.env.local\nown\n"
        assert "keys/id_rsa was not copied" in notices(session) and not list(elsewhere.iterdir())
        plan = await session.plan_apply()
        assert {file.path for file in plan.files} - {"saved"} == {".env.test", "cart.py", "keys"}
        assert [(each.path, "came by `copy`" in each.why) for each in plan.skipped] == [(".env", True)]


def test_keys_are_known_by_name_and_source_and_fixtures_are_not_taken_for_them():
    secret = "a/prod.env db.env.local .envs/a/b id_rsa id_ed25519_work .netrc tls/privkey.pem .aws/credentials"
    plain = "env.py vite.env.d.ts example.env .envs/a.sample id_rsa.pub public_key.pem ca.pem tests/id_rsa .env/ .envs/"
    assert [path for path in f"{secret} {plain}".split() if is_secret_path(path)] == secret.split()
