"""Each is a module of this package. `main` needs their names before it can afford to import the parser."""

SUBCOMMANDS = {
    "run": "send one prompt without a screen; what would need a card is denied",
    "apply": "bring the work in a session's private copy into the project",
    "install": "install a tested copy of an agent",
    "doctor": "check the config, the data folder and each agent",
    "sessions": "list the sessions, and what runs detached",
    "stop": "end a detached signoff",
    "log": "list every request, and who or what decided it",
}
