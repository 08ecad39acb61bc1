import subprocess
import sys

import pytest

from signoff.agents.catalogue import tour_spec
from signoff.agents.tour.project import prepare
from signoff.core.diffs import as_described
from signoff.core.events import Ending, RequestOpened, TurnEnded
from signoff.core.models import ModelChoice
from signoff.core.requests import Allow, Deny
from tests.waiting import until

STOP = object()


@pytest.fixture
async def tour(connect, tmp_path):
    prepare(tmp_path / "project")
    client = await connect(spec=tour_spec())
    client.agent.set_model(ModelChoice("swift"))
    return client


async def step(tour, answer):
    """Plays one turn, giving each of its cards this answer. Returns the cards."""
    tour.events.clear()
    tour.send(text="anything")
    cards = []
    while True:
        await until(lambda: tour.all(TurnEnded) or tour.all(RequestOpened)[len(cards) :])
        if tour.all(TurnEnded):
            return cards
        cards.append(await tour.request(len(cards) + 1))
        tour.agent.stop() if answer is STOP else tour.agent.answer(cards[-1].id, answer)


async def test_the_tour_really_runs_fixes_and_stops_and_names_each_next_key(tour):
    [tests] = await step(tour, Allow())
    assert tests.footprint.command.endswith(" -m unittest")
    assert "FAILED (failures=2)" in tour.calls[-1].output
    assert "scripted" in tour.said

    fix, _ = await step(tour, Allow())
    assert len(as_described(fix.footprint.changes[0], "cart.py").hunks) == 2
    assert tour.calls[-1].exit_code == 0

    await step(tour, STOP)
    assert ((await tour.ended()).ending, "**Esc**" in tour.said) == (Ending.STOPPED, True)

    for expected in ("never written.\n\nYou are on the model **Scripted Swift**. Press **Ctrl+L**", "Ctrl+T", "/undo"):
        await step(tour, Allow())
        assert expected in tour.said
    (tour.project / "CHANGELOG.md").unlink()
    await step(tour, Allow())
    assert ("is gone" in tour.said, "/apply" in tour.said) == (True, True)
    await step(tour, Allow())
    assert "That was the tour" in tour.said


@pytest.mark.parametrize("answer", [Deny(), STOP])
async def test_the_tour_reaches_its_end_with_nothing_allowed_and_nothing_changed(tour, answer):
    def files():
        return {path.name: path.read_bytes() for path in tour.project.iterdir() if path.is_file()}

    before = files()
    for _ in range(11):
        await step(tour, answer)
    assert "That was the tour" in tour.said
    assert files() == before


async def test_a_resumed_tour_goes_on_from_its_place_with_its_model(tour, connect):
    await step(tour, Deny())
    await tour.agent.close(1)
    resumed = await connect(spec=tour_spec(), resume=tour.info.session_id)
    await step(resumed, Deny())
    assert ("2 of 7" in resumed.said, resumed.info.model) == (True, ModelChoice("swift"))


async def test_the_tour_goes_on_when_the_user_has_deleted_its_files(tour):
    (tour.project / "test_cart.py").unlink()
    await step(tour, Allow())
    assert "not as my script expects" in tour.said


@pytest.mark.parametrize(
    ("module", "heavy"), [("tour.agent", "asyncio"), ("catalogue", "signoff.agents.acp"), ("opencode.agent", "h11")]
)
def test_what_must_start_fast_imports_little(module, heavy):
    code = f"import sys, signoff.agents.{module}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {heavy, "httpx", "textual", "psutil"} & set(loaded)
