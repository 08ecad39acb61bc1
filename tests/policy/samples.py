from signoff.core.requests import PermissionRequest
from signoff.core.tools import Action, FileChange
from signoff.policy.rules import Effect, parse_rule

ALLOW, ASK, DENY = Effect.ALLOW, Effect.ASK, Effect.DENY


def rules(allow=(), ask=(), deny=()):
    lists = {ALLOW: allow, ASK: ask, DENY: deny}
    return [parse_rule(text, effect, "config") for effect, texts in lists.items() for text in texts]


def run(command, **more):
    return PermissionRequest("r", Action.RUN, "run", command=command, **more)


def edit(*paths, **more):
    return PermissionRequest("r", Action.EDIT, "edit", changes=tuple(FileChange(str(path), **more) for path in paths))


def read(*paths, action=Action.READ):
    return PermissionRequest("r", action, "read", paths=tuple(map(str, paths)))


def fetch(url):
    return PermissionRequest("r", Action.FETCH, "fetch", url=url)


def tool(title, action=Action.OTHER):
    return PermissionRequest("r", action, title)
