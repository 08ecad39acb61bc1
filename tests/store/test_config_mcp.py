import pytest

from signoff.core.failure import SignoffError
from signoff.core.mcp import McpServer, resolved, secrets_of
from signoff.store.config import load_config

ENVIRONMENT = {"HOME": "/home/ada", "TICKET": "t-4711-abc", "EMPTY": "", "TWO_LINES": "a\nb"}


@pytest.fixture
def servers(tmp_path):
    def load(text):
        (path := tmp_path / "config.toml").write_text(text)
        return load_config(path).mcp

    return load


def test_servers_are_read_and_their_variables_expanded(servers):
    local, remote = servers("""
        [mcp.tickets]
        command = "~/bin/tickets --as 'Ada L' --id=${TICKET} $${kept} $PLAIN"
        env = { TOKEN = "${TICKET}", LEVEL = "${EMPTY:-warn}" }
        [mcp.wiki-2]
        url = "https://ada:p%40ss@${HOST:-example.org}/mcp"
        headers.X-Key = "Key ${TICKET}"
    """)
    command = ("/home/ada/bin/tickets", "--as", "Ada L", "--id=t-4711-abc", "${kept}", "$PLAIN")
    assert resolved(local, ENVIRONMENT) == McpServer("tickets", command, {"TOKEN": "t-4711-abc", "LEVEL": "warn"})
    headers = {"Authorization": "Basic YWRhOnBAc3M=", "X-Key": "Key t-4711-abc"}
    assert resolved(remote, ENVIRONMENT) == McpServer("wiki-2", url="https://example.org/mcp", headers=headers)


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ('command = ["a", "${MISSING}"]', "MISSING is not set"),
        ('command = "a"\nenv.A = "${EMPTY}"', "EMPTY is not set"),
        ('url = "${TICKET}"', "the URL is not one of HTTP"),
        ('url = "http://a"\nheaders.A = "${TWO_LINES}"', "line end"),
    ],
)
def test_a_bad_variable_fails_only_when_the_server_is_needed(servers, entry, said):
    (server,) = servers(f"[mcp.a]\n{entry}")
    with pytest.raises(SignoffError, match=said):
        resolved(server, ENVIRONMENT)


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ('[mcpServers.a]\ncommand = "a"', 1, "Did you mean [mcp.NAME]?"),
        ('[mcp.servers.a]\ncommand = "a"', 1, "a table of its own"),
        ('[mcp.my.tickets]\ncommand = "a"', 1, "a dot in a server's name"),
        ('[mcp]\ncommand = "a"', 2, "a table of its own"),
        ('[[mcp]]\nname = "a"', 1, "Give a table"),
        ('[mcp."my server"]\ncommand = "a"', 1, "letters and digits"),
        ('[mcp.a__b]\ncommand = "a"', 1, "letters and digits"),
        ('mcp.a-b.command = "a"\nmcp.A_b.command = "a"', 2, "from a-b"),
        ("[mcp.a]", 1, "either a command or a url"),
        ('[mcp.a]\ncommand = "a"\nurl = "http://a"', 1, "either a command or a url"),
        ('[mcp.a]\ncomand = "a"', 2, "Did you mean command?"),
        ('[mcp.a]\ncommand = "npx"\nargs = ["-y"]', 3, "Put the arguments in the command"),
        ('[mcp.a]\ntype = "sse"\nurl = "http://a"', 2, "streamable HTTP"),
        ('[mcp.a]\ncommand = ["npx -y hunter2"]', 2, "each word by itself"),
        ('[mcp.a]\ncommand = "./serve"', 2, "whichever project is open"),
        ('[mcp.a]\ncommand = "https://a/hunter2"', 2, "Write url"),
        ('[mcp.a]\ncommand = "a\u00a0hunter2"', 2, "invisible"),
        ("[mcp.a]\ncommand = []", 2, "names no program"),
        ('[mcp.a]\nurl = "localhost:80/hunter2"', 2, "Give a whole one"),
        ('[mcp.a]\nurl = "http://a:hunter2/"', 2, "Give a whole one"),
        ('[mcp.a]\nurl = "http://a"\nenv.A = "b"', 3, "headers instead"),
        ('[mcp.a]\ncommand = "a"\nheaders.A = "b"', 3, "env instead"),
        ('[mcp.a]\ncommand = "a"\nenv = ["A=hunter2"]', 3, "Give a table"),
        ('[mcp.a]\ncommand = "a"\nenv.PORT = 80', 3, "text in quotes"),
        ('[mcp.a]\ncommand = "a"\nenv.A = "$TOKEN"', 3, "Write ${TOKEN}."),
        ('[mcp.a]\ncommand = "a"\nenv.A = "${env:TOKEN}"', 3, "Write ${TOKEN}."),
        ('[mcp.a]\ncommand = "a"\nenv.A = "hunter2${TOKEN"', 3, "Write ${NAME}"),
        ('[mcp.a]\nurl = "http://a"\nheaders.A = "Bearer $TOKEN"', 3, "Write ${TOKEN}."),
        ('[mcp.a]\nurl = "http://a"\nheaders."A:" = "hunter2"', 3, "header's name"),
        ('[mcp.a]\nurl = "http://a"\nheaders.A = "hunter2…"', 3, "beyond ASCII"),
    ],
)
def test_a_mistake_is_named_with_its_line_and_without_its_value(servers, text, line, said):
    with pytest.raises(SignoffError) as raised:
        servers(text)
    error = str(raised.value)
    assert f"line {line}\n" in error and said in error and "hunter2" not in error, error


@pytest.mark.parametrize(
    ("entry", "secret"),
    [
        ('command = "a"\nenv.DB = "c0rrect-horse"', "c0rrect-horse"),
        ('command = "a"\nenv.PASSWORD = "swordfish"', "swordfish"),
        ('command = "a"\nenv.DB = "postgres://ada:p%40ssword@db/shop"', "p@ssword"),
        ('command = "a --api-key swordfish"', "swordfish"),
        ('command = "a --token=${NONE:-swordfish}"', "swordfish"),
        ('command = "docker run -e GH_TOKEN=swordfish a"', "swordfish"),
        ('command = ["a", "--header", "Authorization: Bearer swordfish"]', "swordfish"),
        ('command = "a redis://:swordfish@db"', "swordfish"),
        ('command = "a 0f3c9a7be1d24c58a6b7e9d0"', "0f3c9a7be1d24c58a6b7e9d0"),
        ('command = "a --as ${TICKET}"', "t-4711-abc"),
        ('url = "https://a/mcp?access_key=swordfish"', "swordfish"),
        ('url = "https://a/s/0f3c9a7be1d24c58a6b7e9d0/mcp"', "0f3c9a7be1d24c58a6b7e9d0"),
        ('url = "https://ada:swordfish@a/"', "YWRhOnN3b3JkZmlzaA=="),
        ('url = "https://a"\nheaders.Authorization = "Bearer swordfish"', "swordfish"),
    ],
)
def test_a_secret_is_found_wherever_it_is_given(servers, entry, secret):
    assert secret in secrets_of(*servers(f"[mcp.a]\n{entry}"), ENVIRONMENT)


def test_ordinary_settings_are_no_secrets(servers):
    listed = servers("""
        [mcp.a]
        command = "npx -y mcp-server-for-s3-buckets --no-auth --port 8080 ${HOME}/shop https://example.org/api?v=2"
        env = { NODE_ENV = "production", ROOT = "/srv/shop", HOST = "127.0.0.1", API = "https://example.org/v1" }
        [mcp.b]
        command = "b ${PWD}"
        env = { USE_AUTH = "true", MAX_TOKENS = "4096", AUTHOR = "Ada" }
    """)
    assert [secrets_of(server, ENVIRONMENT | {"PWD": "/srv/shop"}) for server in listed] == [set(), set()]
