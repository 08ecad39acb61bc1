"""A small project with a bug, and the turn in which OpenCode fixes it: a plan, reads, searches, tests and edits."""

import shlex
import shutil
import sys
from dataclasses import replace

from tests.fakes.scripted_model import Step, tool
from tests.real_agents.install import program_of

PROMPT = "The totals are off by a cent. Find it and fix it."
CART = '''"""A shopping cart. Prices are in cents."""

from tax import TAX_RATE


def subtotal(items):
    return sum(price * quantity for price, quantity in items)


def total(items, discount=0.0):
    net = subtotal(items) * (1 - discount)
    tax = net * TAX_RATE
    return round(net) + round(tax)
'''
FILES = {
    "cart.py": CART,
    "tax.py": "TAX_RATE = 0.19\n",
    "discounts.py": 'DISCOUNTS = {"WELCOME": 0.1}\n',
    "money.py": 'def euros(cents):\n    return f"{cents / 100:.2f} €"\n',
    "invoice.py": "from cart import total\n\n\ndef amount_due(items):\n    return total(items)\n",
    "test_cart.py": (
        "from cart import subtotal, total\n\n\ndef test_subtotal():\n    assert subtotal([(250, 2)]) == 500\n\n\n"
        "def test_discount():\n    assert total([(1035, 1)], 0.1) == 1108\n"
    ),
    "CHANGES.md": "# Changes\n\n- Discount codes.\n",
    ".gitignore": "__pycache__/\n.pytest_cache/\n",
}
BUG = "    tax = net * TAX_RATE\n    return round(net) + round(tax)"
FIX = "    return round(net * (1 + TAX_RATE))"
PLAN = ("Find where totals are rounded", "Reproduce it", "Round once", "Run the tests", "Note it in the changelog")


def write_project(project):
    for name, text in FILES.items():
        (project / name).write_text(text)


def add_programs(rig):
    """pytest with its colours, and the ripgrep that OpenCode's searches need. Codex ships one."""
    (folder := rig.root / "bin").mkdir(exist_ok=True)
    rig.environment["PATH"] = f"{folder}:{rig.environment['PATH']}"
    pytest = f"{shlex.quote(sys.executable)} -B -m pytest --color=yes --tb=short"
    (folder / "pytest").write_text(f'#!/bin/sh\nCOLUMNS=72 PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 exec {pytest} "$@"\n')
    (folder / "pytest").chmod(0o755)
    (folder / "rg").symlink_to(shutil.which("rg") or next(program_of("codex").parents[1].glob("@openai/**/rg")))


def plan(done):
    statuses = [*["completed"] * done, "in_progress", *["pending"] * len(PLAN)]
    return tool("todowrite", {"todos": [{"content": PLAN[n], "status": statuses[n]} for n in range(len(PLAN))]})


def steps(rig):
    project = rig.project
    reads = [rig.read(project / name) for name in list(FILES)[:7]]
    searches = [tool("grep", {"pattern": pattern}) for pattern in ("round", "TAX_RATE", r"total\(", "Decimal")]
    cause = "The net price and the tax are **each rounded**, so two half cents can add up to a whole one."
    note = "- Totals are rounded once, after tax.\n- Discount codes."
    return [
        plan(0),
        *(tool("glob", {"pattern": "*.py"}), *searches[:2], *reads[:4], *searches[2:], *reads[4:]),
        plan(1),
        rig.shell("pytest -q"),
        replace(rig.edit(project / "cart.py", BUG, FIX), text=cause),
        rig.shell("pytest -q"),
        plan(4),
        rig.edit(project / "CHANGES.md", "- Discount codes.", note),
        plan(5),
        Step("Fixed: `total()` now rounds once, and both tests pass."),
    ]
