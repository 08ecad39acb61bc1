import os
import subprocess
import sys

import pytest

from tests.policy.samples import policy_for


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def project(home):
    (home / "shop").mkdir(parents=True)
    return home / "shop"


@pytest.fixture
def policy(project, home):
    return policy_for(project, home, home / ".config/signoff", home / ".local/share/signoff")


@pytest.fixture
def shop(project, home):
    """The project as people have one: in git, with secrets, dependencies and a neighbour."""
    files = {
        ".env": "DATABASE_URL=postgres://u:hunter2@db\n",
        ".gitignore": ".env\nnode_modules\n.venv\nbuild\n",
        ".claude/commands/review.md": "Look for each TODO.\n",
        "node_modules/pkg/.claude/settings.json": "{}",
        "node_modules/pkg/.env": "",
        ".venv/lib/site-packages/certifi/cacert.pem": "",
        "fix.diff": "--- a/src/cart.py\n+++ b/src/cart.py\n@@ -1 +1 @@\n-a\n+b\n",
        "bad.diff": "--- a/db/migrations/1.sql\n+++ b/db/migrations/1.sql\n@@ -1 +1 @@\n-a\n+b\n",
        ".env.example": "",
        "VERSION": "1.2.3\n",
        "keys/site.pem": "PRIVATE\n",
        "../.ssh/id_rsa": "PRIVATE\n",
        "../other/notes.txt": "",
    }
    plain = "README.md Makefile package.json src/cart.py src/app.ts tests/test_cart.py db/migrations/1.sql build/out.o"
    for name, text in (files | dict.fromkeys(plain.split(), "# TODO\n")).items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text)
    (project / ".venv/python").symlink_to(sys.executable)
    for arguments in (["init", "-q"], ["add", "src", "tests", "db", "README.md", ".env.example"]):
        subprocess.run(["git", *arguments], cwd=project, env={"PATH": os.defpath, "HOME": str(home)}, check=True)
    return project
