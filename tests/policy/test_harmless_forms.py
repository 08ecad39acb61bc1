"""Ways of writing a request that must not defeat the rule for it."""

import pytest

from signoff.core.modes import Mode
from signoff.policy import bash
from tests.policy.samples import ALLOW, ASK, DENY, edit, read, rules, run

pytestmark = pytest.mark.usefixtures("shop")
MESSAGE = 'fix(cart): don\'t round `tax` twice\n\n1) It cost $5 ("really").\n$(./x)\n'


def allowed(policy, lines, *given):
    return [line for line in lines if policy.judge(run(line), Mode.ASK, rules(allow=given)).effect is ALLOW]


def test_a_literal_message_needs_no_rule_of_its_own(policy, monkeypatch):
    monkeypatch.setattr(bash, "HAS_OLD_BASH", False)
    lines = [f"git commit -m \"$(cat <<'EOF'\n{MESSAGE}EOF\n)\"", f"git commit -F - <<'EOF'\n{MESSAGE}EOF"]
    lines += [f"git add -A && {line}" for line in lines]
    assert allowed(policy, lines, "run(git commit *)", "run(git add *)") == lines


def test_the_bash_of_macos_may_end_a_message_early(policy, monkeypatch):
    monkeypatch.setattr(bash, "HAS_OLD_BASH", True)
    lines = [f"git commit -m \"$(cat <<'EOF'\n{text}EOF\n)\"" for text in ("fix(cart): don't\n", MESSAGE)]
    assert allowed(policy, lines, "run(git commit *)") == lines[:1]


def test_what_is_more_than_a_literal_message_still_asks(policy):
    lines = [
        'git commit -m "$(cat <<EOF\n$(./x)\nEOF\n)"',
        'git commit -m "$(cat <<EOF\n$HOME\nEOF\n)"',
        "git commit -m \"$(cat - VERSION <<'EOF'\na\nEOF\n)\"",
        "git commit -m \"$(./cat <<'EOF'\na\nEOF\n)\"",
        "find . \"$(cat <<'EOF'\n-delete\nEOF\n)\" -name a.txt",
        "find src -name a \"$(cat <<'EOF'\n-delete\nEOF\n)\"",
        "cat <<'EOF' | make -f -\nall:\nEOF",
    ]
    assert allowed(policy, lines, "run(git commit *)", "run(find *)", "run(make -f -)") == []


def test_going_to_the_folder_that_it_is_in_needs_no_rule(policy, project):
    (project / "away").symlink_to("../other")
    given = "run(pytest *)", "run(git status)", "run(git add *)"
    staying = [f"cd {project} && pytest -q", "cd . && pytest", "cd ~/shop; pytest", f"git -C '{project}/' status"]
    staying += ["git -C . add src/*.py"]
    moving = ["cd src && pytest", "git -C src status", "git -C . -C src status", "git -C ./away/.. status", "cd ."]
    moving += ["git -C . push", "git -C . -c a.b=c status", "A=1 cd . && pytest", "./cd . && pytest"]
    assert allowed(policy, staying + moving, *given) == staying
    assert allowed(policy, [f"cd src && git -C {project} status"], "run(cd src)", *given) == []
    assert allowed(policy, ["git -C . status"], "run(git -C . status)")


@pytest.mark.parametrize(
    ("request_", "rule", "effect"),
    [
        (read(".env.example"), "read(.env.example)", ALLOW),
        (edit(".env.example"), "edit(.env.example)", ALLOW),
        (edit("api/.env.local.sample"), "edit(api/.env.local.sample)", ALLOW),
        (run("cat .env.example"), "run(cat .env.example)", ALLOW),
        (run("cat .env.example"), "run(cat *)", ASK),
        (run("cp .env.example .env"), "run(cp .env.example .env)", ASK),
        (read(".env.example"), "read(.env*)", ASK),
        (edit(".env.example"), "edit(**)", ASK),
        (edit(".env.example"), "read(.env.example)", ASK),
        (edit("api/.env.example"), "edit(api/)", ASK),
        (edit(".env.example", moved_to=".env"), "edit(.env.example)", ASK),
        (read(".env"), "read(.env)", ASK),
        (read(".env.sample"), "read(.env.sample)", ASK),
        (edit(".claude/.env.example"), "edit(.claude/.env.example)", ASK),
    ],
)
def test_an_exact_allow_may_name_a_template(policy, project, request_, rule, effect):
    (project / ".env.sample").symlink_to(".env")
    assert policy.judge(request_, Mode.EDITS, rules(allow=[rule])).effect is effect


def test_a_deny_rule_binds_a_named_template(policy):
    given = rules(allow=["read(.env.example)"], deny=["read(.env*)"])
    assert policy.judge(read(".env.example"), Mode.ASK, given).effect is DENY
