import json

from tests.cli.test_commands import signoff  # noqa: F401 (a fixture)
from tests.fakes import mcp_server


def test_the_doctor_tries_each_server_and_prints_no_secret(signoff, user, tmp_path):  # noqa: F811
    with mcp_server.on_http(tmp_path / "book", "made-up-right") as url:
        user.use_fake_agent(f"""
            mcp.local.command = {json.dumps(mcp_server.command(tmp_path / "book"))}
            mcp.broken = {{ command = "sh -c 'echo Who is $ID >&2'", env.ID = "made-up-wrong" }}
            mcp.web = {{ url = "{url}", headers.Authorization = "Bearer made-up-right" }}
            mcp.locked = {{ url = "{url}", headers.Authorization = "Bearer made-up-wrong" }}
        """)
        status, out, _ = signoff("doctor")
    wanted = "local answers, and lists 3 tools", "Who is [redacted]", "web answers", "HTTP 401", "2 problems found"
    assert status == 1 and all(words in out for words in wanted) and "made-up" not in out, out
