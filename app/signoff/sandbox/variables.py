"""Which of the user's variables go in. They are listed, since a secret can have any name."""

import fnmatch
import re
from collections.abc import Iterable, Mapping

from signoff.core.redaction import redact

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
# Among those: what is a secret by its name, and what names a place that is not there.
_WITHHELD = re.compile(
    r"(?i)token|secret|passw|credential|key|(^|_)auth($|_)|cache|tmp|_userconfig$|config_file$|_(https?_)?proxy$"
)
_USER_IN_A_URL = re.compile(r"://[^\s/]*@")


class Variables:
    def __init__(self, users: Mapping[str, str], wanted: Iterable[str], unwanted: Iterable[str] = ()) -> None:
        """`wanted` are patterns for those that go in whatever they hold. `unwanted` would name a place outside."""
        self._users, self._unwanted = users, frozenset(unwanted)
        harmless, asked_for = _any_of((*_HARMLESS.split(), *CERTIFICATES)), _any_of(wanted)
        self.withheld = self._unwanted & set(users) | {
            name
            for name, value in users.items()
            if not (asked_for.match(name) or (harmless.match(name) and _is_plain(name, value)))
        }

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
