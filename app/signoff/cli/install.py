"""`signoff install NAME`."""

import os
from argparse import Namespace

from signoff.agents.install import install
from signoff.cli import exit_codes
from signoff.cli.output import say
from signoff.core.output import plain_output
from signoff.session.services import Services


async def main(options: Namespace) -> int:
    services = Services.load(os.environ)
    spec = services.agent(options.name)
    program = await install(spec, services.environment, services.data, lambda line: say(plain_output(line)))
    say(f"{spec.title} is installed: {program}")
    if (found := services.locate(spec)) and found != program:
        say(f"signoff prefers the one on your PATH: {found}")
    say(f"Start it with: signoff --agent {spec.name}")
    return exit_codes.OK
