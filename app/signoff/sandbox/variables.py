"""Which of the user's variables go in. They are listed, since a secret can have any name."""

import fnmatch
import re
from collections.abc import Iterable, Mapping

from signoff.core.redaction import redact
from signoff.sandbox.quiet import SWITCHES

CERTIFICATES = (
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NIX_SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE"),
    *("CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH", "PIP_CERT", "CARGO_HTTP_CAINFO", "AWS_CA_BUNDLE"),
    *("npm_config_cafile", "NPM_CONFIG_CAFILE", "CODEX_CA_CERTIFICATE"),
)
"""Each names the authorities that the user trusts, such as that of their company's proxy."""
_HARMLESS = """
    PATH USER LOGNAME SHELL TERM COLORTERM TERM_PROGRAM LANG LANGUAGE LC_* TZ NO_COLOR FORCE_COLOR CLICOLOR LS_COLORS CI
    EDITOR VISUAL PAGER LESS SIGNOFF_PORT GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL EMAIL
    LOCALE_ARCHIVE
    CC CXX AR CFLAGS CXXFLAGS CPPFLAGS LDFLAGS MAKEFLAGS CPATH LIBRARY_PATH LD_LIBRARY_PATH PKG_CONFIG_PATH CMAKE_*
    PYTHON* VIRTUAL_ENV PYENV_* CONDA_PREFIX CONDA_DEFAULT_ENV PIP_* UV_* POETRY_VIRTUALENVS_*
    NODE_ENV NODE_PATH NODE_OPTIONS NVM_* VOLTA_HOME PNPM_HOME BUN_INSTALL npm_config_* NPM_CONFIG_*
    RUSTUP_* RUSTFLAGS RUST_BACKTRACE RUST_LOG GOROOT GOFLAGS GOPROXY GOPRIVATE GONOSUMDB GOTOOLCHAIN CGO_*
    JAVA_HOME RBENV_* GEM_HOME GEM_PATH ASDF_* MISE_DATA_DIR DOTNET_ROOT HOMEBREW_PREFIX NIX_CC NIX_CFLAGS_* NIX_LDFLAGS
"""
# Of the shell, the terminal and the desktop. Nobody misses these inside.
_BOOKKEEPING = """
    _ HOME PWD OLDPWD SHLVL PS[0-4] PROMPT* HIST* HOSTNAME HOSTTYPE MAIL MOTD_SHOWN LINES COLUMNS LESSOPEN LESSCLOSE
    LSCOLORS ZSH ZDOTDIR BASH_FUNC_* TMUX* STY WINDOW WINDOWID ZELLIJ* TERM_* TERMINFO* COLORFGBG VTE_VERSION KITTY_*
    WEZTERM_* ALACRITTY_* GHOSTTY_* KONSOLE_* ITERM_* WT_* XDG_* GNOME_* KDE_* DESKTOP_SESSION GDMSESSION
    SESSION_MANAGER SSH_CLIENT SSH_CONNECTION SSH_TTY GPG_TTY INVOCATION_ID JOURNAL_STREAM SYSTEMD_EXEC_PID
"""
# Among the harmless: what is a secret by its name, and what names a place that is not there.
_WITHHELD = re.compile(
    r"(?i)token|secret|passw|credential|key|(^|_)auth($|_)|cache|tmp|_userconfig$|config_file$|_(https?_)?proxy$"
)
_USER_IN_A_URL = re.compile(r"://[^\s/]*@")


class Variables:
    def __init__(self, users: Mapping[str, str], wanted: Iterable[str], unwanted: Iterable[str] = ()) -> None:
        """`wanted` are patterns for those that go in whatever they hold. `unwanted` would name a place outside."""
        self._users, self._unwanted = users, frozenset(unwanted)
        harmless, asked_for = _any_of((*_HARMLESS.split(), *CERTIFICATES, *SWITCHES)), _any_of(wanted)
        self.withheld = self._unwanted & set(users) | {
            name
            for name, value in users.items()
            if not (asked_for.match(name) or (harmless.match(name) and _is_plain(name, value)))
        }

    def worth_naming(self) -> tuple[str, ...]:
        """Those of the withheld that the user may miss."""
        bookkeeping = _any_of(_BOOKKEEPING.split())
        return tuple(sorted(name for name in self.withheld if not bookkeeping.match(name)))

    def passed(self, environment: Mapping[str, str]) -> dict[str, str]:
        """`environment` is the user's, with changes of ours. Those pass."""
        return {
            name: value
            for name, value in environment.items()
            if (name not in self.withheld or value != self._users[name])
            and not (name in self._unwanted and value.startswith(("/", "~")))
        }


def holds_secret(text: str) -> bool:
    return bool(_USER_IN_A_URL.search(text)) or redact(text) != text


def _is_plain(name: str, value: str) -> bool:
    return name == "PATH" or not (_WITHHELD.search(name) or holds_secret(value))


def _any_of(patterns: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, patterns)) or "$^")
