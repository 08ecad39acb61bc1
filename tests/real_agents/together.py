"""Real agents of different makers in one home, as for a race. Each has a scripted model of its own."""

import os


def joined_environment(*rigs):
    """The rigs must have been made with the same root."""
    environment = {name: value for rig in rigs for name, value in rig.environment.items()}
    folders = (folder for rig in rigs for folder in rig.environment["PATH"].split(os.pathsep))
    return environment | {
        "PATH": os.pathsep.join(sorted(dict.fromkeys(folders), key=("/usr/bin", "/bin").__contains__))
    }
