"""Each real agent finds its made-up HTTPS provider through the proxy, with all that it calls by itself switched on."""

import re

import pytest

from signoff.core.modes import Mode
from tests.fakes.scripted_model import ScriptedModel, Step
from tests.real_agents.registry import RIGS, each
from tests.sandbox.place import make_repository, put, require_bubblewrap
from tests.session.harness import bench_for, card, explain, idle, said

KINDS = [name for name in RIGS if not name.endswith("-acp")]


def switch_everything_on(rig):
    for name in [name for name in rig.environment if re.search("DISABLE|offline", name)]:
        del rig.environment[name]
    for path in rig.home.glob(".*/config.toml"):
        path.write_text(re.sub(r"(?m)^.* = false$", "", path.read_text()))
    for path in rig.home.glob(".gemini/settings.json"):
        path.write_text(path.read_text().replace("false", "true"))


@pytest.mark.parametrize("name", each(KINDS))
async def test_the_provider_needs_no_card_and_the_first_card_is_for_a_commands_host(name, web, tmp_path):
    require_bubblewrap()
    model = ScriptedModel()
    model.socket = web.context.wrap_socket(model.socket, server_side=True, do_handshake_on_connect=False)
    model.url, web.ports[8443] = "https://model.shop.test:8443", model.server_port
    with model:
        rig = RIGS[name](tmp_path, model)
        rig.environment |= dict.fromkeys(("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"), str(web.authority))
        switch_everything_on(rig)
        put(rig.project / "cart.py")
        make_repository(rig.project, rig.environment)
        model.script(rig.shell("curl -sS http://a.shop.test"), Step("Fetched."))
        async with bench_for(rig.environment, rig.project, data=rig.data) as bench:
            session = await bench.new(re.sub(r"\d", "", name), sandbox=True, mode=Mode.AUTO)
            await session.submit("Fetch it")
            shown = await card(session, 90)
            assert shown.request.title == "a.shop.test:80", explain(session)()
            session.allow(shown.request.id)
            await idle(session)
            assert said(session) == "Fetched." and not session.view.cards, explain(session)()
            assert "hello from a.shop.test" in model.requests[-1].conversation
            assert "model.shop.test:8443" in [one.target for one in session.view.reachable]
