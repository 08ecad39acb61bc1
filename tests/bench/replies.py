"""Long replies, in Markdown. `SECTION` is dense: a heading, a paragraph, a list and a code block in 300 bytes."""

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
