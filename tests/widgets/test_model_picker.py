from signoff.core.failure import Failure
from signoff.core.models import Model, ModelChoice, ModelList, Provider
from signoff.core.value import replace
from signoff_widgets.model_picker import ModelPicker
from tests.waiting import until
from tests.widgets.stage import HOSTILE, HOSTILE_SHOWN, stage

MODELS = ModelList(
    "OpenCode",
    (
        Model("north/large", "Large", "North", 200_000, 3, 15, ("low", "high")),
        Model("south/tiny", "Tiny", "South", 1_048_576, 0.075, 0.3),
        Model("north/small", "Small", "North"),
    ),
    (Provider("north", "North"), Provider("west", "West")),
)
TIMED_OUT = Failure("The model list timed out", "No answer in 30 s, twice.")


def picker(lists, current=None, recent=(), calls=None):
    return ModelPicker(lists, current, recent, lambda: calls.append("retry"), lambda: calls.append("connect"))


async def test_recent_models_come_first_then_each_provider_with_sizes_and_prices():
    async with stage() as app:
        app.open(picker([MODELS], ModelChoice("south/tiny"), [ModelChoice("gone/model"), ModelChoice("north/small")]))
        rows = [" ".join(line.strip("│ ").split()) for line in (await app.look()).split("\n") if line.strip("│ ")]
        assert rows[3:13] == [
            "Recent",
            "› ● Tiny · South 1M $0.075 / $0.30",
            "Small · North",
            "North",
            "Large 200K $3 / $15",
            "Small",
            "South",
            "● Tiny 1M $0.075 / $0.30",
            "West",
            "Configured, but it lists no models.",
        ]


async def test_it_fills_as_lists_arrive_and_keeps_what_was_typed():
    async with stage() as app:
        dialog = app.open(picker([ModelList("OpenCode", loading=True)]))
        app.send(*"north/sm")
        assert "Loading OpenCode…" in await app.look()
        dialog.update([MODELS], None)
        app.send("enter")
        assert await until(lambda: app.results) == [ModelChoice("north/small")]


async def test_a_variant_is_chosen_in_place_starting_from_the_last_one_used():
    async with stage() as app:
        app.open(picker([MODELS], recent=[ModelChoice("north/large", "low")]))
        assert "‹low›" in await app.look()
        app.send("tab", "right", "left", "enter")
        assert await until(lambda: app.results) == [ModelChoice("north/large", "high")]


async def test_a_failed_list_says_which_and_why_and_the_other_rows_stay():
    async with stage() as app:
        calls = []
        dialog = app.open(picker([ModelList("Cloud", failure=TIMED_OUT), MODELS], calls=calls))
        app.send(*"tiny", "ctrl+r")
        screen = await app.look()
        assert all(part in screen for part in ("Cloud: The model list timed out", "30 s", "^R Retry", "›   Tiny"))
        assert calls == ["retry"] and "stale" not in screen
        dialog.update([replace(MODELS, failure=TIMED_OUT)], None)
        assert "South (stale)" in await app.look()
        dialog.update([MODELS], None)
        assert "timed out" not in await app.look()


async def test_with_no_model_it_says_how_to_connect_one():
    async with stage() as app:
        calls = []
        app.open(picker([ModelList("OpenCode")], calls=calls))
        app.send("enter", "ctrl+k")
        assert "Press Ctrl+K to connect" in await app.look()
        assert (calls, app.results) == (["connect"], [])


async def test_names_and_failures_are_shown_as_text():
    async with stage(size=(120, 30)) as app:
        app.open(picker([ModelList("A", (Model("m", HOSTILE, HOSTILE),), failure=Failure(HOSTILE, HOSTILE))]))
        assert (await app.look()).count(HOSTILE_SHOWN) == 4
