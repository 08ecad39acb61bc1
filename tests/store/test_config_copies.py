import pytest

from signoff.core.failure import SignoffError
from signoff.store.config import load_config
from signoff.store.config_copies import ProjectCommand, ProjectSettings, SandboxConfig, settings_for


def load(tmp_path, text):
    (tmp_path / "config.toml").write_text(text)
    return load_config(tmp_path / "config.toml")


def test_each_key_comes_from_the_nearest_entry_that_covers_the_folder(tmp_path):
    shop = tmp_path / "real" / "shop"
    (shop / "web").mkdir(parents=True)
    (tmp_path / "shop").symlink_to(shop)
    entries = load(
        tmp_path,
        f"""
        [projects."{shop}/web"]
        check = "npm test"
        copy = []
        [projects."~/shop/"]
        copy = [".env.test"]
        setup = "uv sync"
        check = "pytest"
        """,
    ).projects
    setup = ProjectCommand("uv sync", shop)
    whole = ProjectSettings((".env.test",), shop, setup, ProjectCommand("pytest", shop))
    web = ProjectSettings((), shop / "web", setup, ProjectCommand("npm test", shop / "web"))
    assert settings_for(shop / "api", entries, tmp_path) == whole
    assert settings_for(shop / "web", entries, tmp_path) == web
    assert settings_for(shop.with_name("shop-2"), entries, tmp_path) == ProjectSettings()


def test_the_sandbox_takes_every_documented_key(tmp_path):
    hosts = ("*.example.org", "example.org:8443", "[::1]:80")
    text = (
        f"[sandbox]\ndefault = true\nread = ['~/.pyenv']\nwrite = ['/srv/out']\nhosts = {list(hosts)}\nports = [11434]"
    )
    assert load(tmp_path, text).sandbox == SandboxConfig(True, ("~/.pyenv",), ("/srv/out",), hosts, (11434,))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[projects.shop]\ncheck = 'make'", "not the plain path"),
        ("[projects]\ncheck = 'make'", "not the plain path"),
        ("[projects.'~/a']\ncopy = ['../b']", "not a file of the project"),
        ("[projects.'~/a']\ncopy = '.env'", "the value is text"),
        ("[projects.'~/a']\ncheck = 'make\u00a0test'", "invisible"),
        ("[projects.'~/a']\nhosts = []", "under [sandbox]"),
        ("check = 'make'", 'under [projects."FOLDER"]'),
        ("[sandbox]\nread = ['$HOME/x']", "not the plain path"),
        ("[sandbox]\nhosts = ['https://example.org']", "not a host"),
        ("[sandbox]\nhosts = ['*']", "not a host"),
        ("[sandbox]\nhosts = ['example.org:0']", "not a host"),
        ("[sandbox]\nports = ['80']", "not a port"),
        ("[sandbox]\nports = [true]", "not a port"),
    ],
)
def test_a_value_that_would_not_bind_is_refused_with_its_line(tmp_path, text, cause):
    with pytest.raises(SignoffError) as raised:
        load(tmp_path, text)
    assert cause in str(raised.value)
    assert ", line " in raised.value.failure.what
