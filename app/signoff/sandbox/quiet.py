"""Keeps tools from dialling out for updates and telemetry, which would cost a card, and from warning of our proxy."""

from collections.abc import Mapping

from signoff.sandbox.system import OWN_FOLDER

# Yarn 2 and later refuse to start with a `YARN_` variable that they do not know, so none of Yarn 1's is here.
SWITCHES = {
    "DO_NOT_TRACK": "1",
    "npm_config_update_notifier": "false",
    "pnpm_config_update_notifier": "false",
    "NO_UPDATE_NOTIFIER": "1",
    "YARN_ENABLE_TELEMETRY": "0",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "DENO_NO_UPDATE_CHECK": "1",
    "GH_NO_UPDATE_NOTIFIER": "1",
    "CHECKPOINT_DISABLE": "1",  # Prisma and Terraform
    "DOTNET_CLI_TELEMETRY_OPTOUT": "1",
    "NEXT_TELEMETRY_DISABLED": "1",
    "NUXT_TELEMETRY_DISABLED": "1",
    "ASTRO_TELEMETRY_DISABLED": "1",
    "GATSBY_TELEMETRY_DISABLED": "1",
    "STORYBOOK_DISABLE_TELEMETRY": "1",
    "NG_CLI_ANALYTICS": "false",
}
# Node before 20.11 refuses `--disable-warning` in NODE_OPTIONS, and every version takes `--require`.
NODE_PRELOAD_PATH = str(OWN_FOLDER / "proxy-warning.cjs")
NODE_PRELOAD = """\
const emit = process.emit;
process.emit = function (event, warning) {
  return event === "warning" && warning && warning.code === "UNDICI-EHPA" ? false : emit.apply(this, arguments);
};
"""


def quietened(environment: Mapping[str, str]) -> dict[str, str]:
    """What is set stays. npm reads its variables in any letter case."""
    given = {name.upper() for name in environment}
    switches = {name: value for name, value in SWITCHES.items() if name.upper() not in given}
    options = f"--require {NODE_PRELOAD_PATH} {environment.get('NODE_OPTIONS', '')}".rstrip()
    return {**switches, **environment, "NODE_OPTIONS": options}
