"""signoff is upgraded in place while an older one runs detached."""

import shutil
from pathlib import Path

import signoff
import signoff_widgets
from tests.e2e.detaching import detach, listed_as


async def test_the_old_one_keeps_its_code_and_its_store_until_it_quits(user, tmp_path):
    installed = tmp_path / "installed"
    for package in (signoff, signoff_widgets):
        shutil.copytree(Path(package.__file__).parent, installed / package.__name__)
    user.environment["PYTHONPATH"] = str(installed)
    async with user.screen() as first:
        await first.ready()
        first.play({"say": "Working"}, {"wait": "go"}, {"run": "touch made"})
        await first.wait_for("Working")
        session = await detach(first)

    late = installed / "signoff/policy/bash.py"  # imported for the first command
    late.write_text(f"from signoff.core.text import added_by_the_upgrade\n{late.read_text()}")
    with open(installed / "signoff/store/schema.py", "a") as schema:
        schema.write('MIGRATIONS = (*MIGRATIONS, ("CREATE TABLE added (x)",))\n')
    newer = user.run("log")
    assert newer.returncode == 1 and "An older signoff is still running" in newer.stderr
    assert f"signoff stop {session}" in newer.stderr

    (user.project / "go").touch()
    await listed_as(user, "detached, waiting")
    async with user.screen("-c") as second:
        await second.wait_for("signoff was upgraded")
        await second.answer("touch made")
        await second.until((user.project / "made").exists)
        await second.quit()
    await user.nothing_left()
    assert [entry["outcome"] for entry in user.json_of("log")] == ["allowed"]
