import pytest

from signoff.agents.literal import JOINER, literal
from signoff.boundary.views import FileView


@pytest.fixture
def project(tmp_path):
    for name in (".env", "a b.txt", "it's", "app/x.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    return tmp_path


@pytest.mark.parametrize(
    "text",
    [
        *("@.env", "+@.env.", "(@.env)", "@.env#L1-2", "@.env文件", "好。@.env", "@.env,x", "@gone/../.env", "@app"),
        *('@"a b.txt"', "@'a b.txt'", '@"a b.txt#L3"', "@'it\\'s'", "@~/x", "@{project}/.env"),
    ],
)
def test_any_spelling_of_a_path_that_exists_is_defused(project, text):
    text = text.format(project=project)
    assert literal(text, project, FileView()) == text.replace("@", "@" + JOINER)


def test_code_stays_as_it_is_however_long(project):
    code = '@dataclass\n@app.route("/")\nme@.env @types/node @@ -1 +1 @@ a @ b @"text" wow!`x`\n' * 10_000
    assert literal(code, project, FileView()) == code


def test_the_arguments_of_a_command_run_nothing_and_name_nothing_above_the_folder(project):
    assert literal("@.env !`ls`", project / "app", FileView(), is_command=True) == f"@{JOINER}.env !{JOINER}`ls`"


def test_a_mention_after_very_many_others_is_still_defused(project):
    assert literal("".join(f"@w{n} " for n in range(30_000)) + "@.env", project, FileView()).endswith(f"@{JOINER}.env")
