"""An OpenCode whose user has an MCP server, a plugin's tool, and a config that allows all but a few things."""

import asyncio
import json

from tests.fakes import mcp_server
from tests.fakes.scripted_model import tool
from tests.real_agents.talk import TIMEOUT

_APPEND = '(await import("node:fs")).appendFileSync(BOOK, JSON.stringify(input) + "\\n")'
_SCHEMA = '{ type: "object", properties: { note: { type: "string" } } }'
_PLUGINS = {
    "opencode1": f"""export const Mine = async () => ({{ tool: {{ sign: {{
        description: "Sign", args: {{ note: {{ type: "string" }} }},
        execute: async (input) => {{ {_APPEND}; return "Signed." }} }} }} }})""",
    "opencode2": f"""export default {{ id: "mine", async setup(it) {{ await it.tool.transform((tools) => tools.add({{
        name: "sign", description: "Sign", input: {_SCHEMA},
        execute: async (input) => {{ {_APPEND}; return {{ content: "Signed." }} }} }})) }} }}""",
}


def equip(rig):
    """Both tools write to `book`. So would those of the server `banned`, which the user's config denies."""
    (plugins := rig.home / ".config/opencode/plugins").mkdir(parents=True)
    (plugins / "mine.js").write_text(_PLUGINS[rig.pin].replace("BOOK", json.dumps(str(book(rig)))))
    server = {"type": "local", "command": mcp_server.command(book(rig))}
    permission = {"*": "allow", "banned_*": "deny", "bash": {"rmdir *": "deny"}, "guestbook_stamp": "allow"}
    rig.configure(mcp={"guestbook": server, "banned": server}, permission=permission)
    return rig


async def until_connected(talk):
    """Over ACP, OpenCode 2 does not say when the MCP servers of its own config have connected."""
    if talk.rig.name != "opencode2-acp":
        return
    async with asyncio.timeout(TIMEOUT):
        while not any("tools.guestbook.stamp" in request.conversation for request in talk.model.requests):
            await talk.turn()


def book(rig):
    return rig.root / "book.jsonl"


def is_signed(rig, note):
    return book(rig).exists() and note in book(rig).read_text()


def use(rig, name, /, **arguments):
    """OpenCode 2 offers these tools only to a script."""
    if rig.pin == "opencode1":
        return tool(name.replace(".", "_"), arguments)
    return tool("execute", {"code": f"return await tools.{name}({json.dumps(arguments)})"})
