from signoff.core.requests import PermissionRequest
from signoff.core.tools import Action, FileChange, Footprint
from signoff.policy.judge import Policy, Surroundings
from signoff.policy.places import Protected
from signoff.policy.rules import Effect, parse_rule

ALLOW, ASK, DENY = Effect.ALLOW, Effect.ASK, Effect.DENY


def rules(allow=(), ask=(), deny=()):
    lists = {ALLOW: allow, ASK: ask, DENY: deny}
    return [parse_rule(text, effect, "config") for effect, texts in lists.items() for text in texts]


def request(action, **footprint):
    return PermissionRequest("r", action, str(action), footprint=Footprint(**footprint))


def run(command, **more):
    return request(Action.RUN, commands=(command,) if command else (), **more)


def edit(*paths, **more):
    return request(Action.EDIT, changes=tuple(FileChange(str(path), **more) for path in paths))


def read(*paths, action=Action.READ, **more):
    return request(action, reads=tuple(map(str, paths)), **more)


def fetch(url):
    return request(Action.FETCH, urls=(url,) if url else ())


def tool(title, action=Action.OTHER, **footprint):
    return PermissionRequest("r", action, title, footprint=Footprint(**footprint))


def policy_for(project, home, *protected, **environment):
    names = frozenset({".claude", ".mcp.json", ".opencode", "opencode.json"})
    return Policy(project, lambda: Protected(names, protected), {"HOME": str(home)} | environment, Surroundings())
