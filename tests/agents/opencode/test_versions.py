import os

from signoff.agents.launch import Launch
from signoff.agents.opencode.versions import memo_of, recall, remember


def binary(path, size=20 * 1024 * 1024):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    os.truncate(path, size)
    return [str(path)]


def launch_in(folder):
    return Launch(folder, {}, folder.parent / "data", folder.parent / "log")


def test_a_version_is_remembered_until_the_binary_is_replaced(tmp_path):
    command, launch = binary(tmp_path / "bin/opencode"), launch_in(tmp_path / "project")
    remember(memo_of(command, launch), "2.2.5")
    assert recall(memo_of(command, launch)) == "2.2.5"
    os.replace(binary(tmp_path / "bin/newer")[0], command[0])
    assert recall(memo_of(command, launch)) == ""


def test_a_script_a_shim_and_a_binary_of_the_projects_are_asked_each_time(tmp_path):
    (tmp_path / "project/.git").mkdir(parents=True)
    (tmp_path / "opencode").symlink_to(binary(tmp_path / "manager")[0])
    commands = (
        binary(tmp_path / "bin/opencode", 100),
        [str(tmp_path / "opencode")],
        binary(tmp_path / "project/opencode"),
    )
    assert [memo_of(command, launch_in(tmp_path / "project/web")) for command in commands] == [None] * 3
