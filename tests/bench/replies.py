"""Long replies, in Markdown. `SECTION` is dense: a heading, a paragraph, a list and a code block in 300 bytes."""

from signoff.core.tools import Action, FileChange, Footprint, ToolCall, ToolStatus
from signoff.core.transcript import AgentText, ToolUse, UserMessage

SECTION = """## Section {0}

The **discount** is rounded before the `tax` is added; see [the notes](https://example.com/{0}) for *more* on this.

- first item with `code`
- second **item** here

```python
def total_{0}(net, tax):
    value = round(net + tax, 2)  # cents
    return {{"total": value, "section": {0}}}
```

"""


def repeated(unit, times):
    return "".join(unit.format(number) for number in range(int(times)))


def markdown(kilobytes):
    return repeated(SECTION, kilobytes * 1000 / len(SECTION.format(100)))


def coloured_output(number):
    """Forty lines in colour, as pytest's."""
    passes = repeated(f"test_{number}.py::test_{{0}} \x1b[32mPASSED\x1b[0m\n", 38)
    return f"{passes}\x1b[1m\x1b[31mE  assert {number} == 0\x1b[0m\n\x1b[31m1 failed\x1b[0m, 38 passed\n"


def patch(number):
    before = f"@@ -40,3 +40,3 @@\n def total_{number}(net, tax):\n"
    return f"{before}-    value = round(net) + tax\n+    value = round(net + tax)\n     return value\n"


def turn(number):
    """Ten blocks: a prompt, six reads and searches, a failed command, an edit, and a reply."""

    def call(action, title, **facts):
        return ToolUse(ToolCall(f"{number} {title}", action, title, ToolStatus.DONE, **facts))

    names = [f"file_{number + each}.py" for each in range(4)]
    edit = Footprint(changes=(FileChange("/project/cart.py", patch=patch(number)),))
    return [
        UserMessage(f"Question {number}"),
        *(call(Action.READ, name, output="text", footprint=Footprint(reads=(name,))) for name in names),
        *(call(Action.SEARCH, f"total_{number + each}", matches=3) for each in range(2)),
        call(Action.RUN, "pytest -v", output=coloured_output(number), exit_code=1),
        call(Action.EDIT, "cart.py", footprint=edit),
        AgentText(SECTION.format(number)),
    ]


def conversation_of(messages):
    return [block for number in range(messages // 10) for block in turn(number)]


HUGE = {
    "a 2 MB reply": lambda share=1: markdown(2000 * share),
    "a 20,000-line code block": lambda share=1: (
        "```python\n" + repeated("value_{0} = compute({0}, 'x')  # note\n", 20_000 * share)
    ),
    "a 5,000-item list": lambda share=1: repeated("- item **{0}** with `code`\n", 5_000 * share),
    "a 2,000-row table": lambda share=1: (
        "| n | name |\n|--|--|\n" + repeated("| {0} | **name** of `row` {0} |\n", 2_000 * share)
    ),
}
