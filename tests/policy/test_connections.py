import pytest

from signoff.core.hosts import parse_destination
from signoff.core.network import Attempt
from signoff.policy.connections import match_rules, rule_for_host
from signoff.policy.rules import Effect, parse_rule


def outcome(effect, pattern, target, path=None, **options):
    attempt = Attempt(parse_destination(target), "", path=path)
    found = match_rules(attempt, [parse_rule(f"fetch({pattern})", Effect(effect), "config")], **options)
    return "deny" if found.denying else "ask" if found.warnings else "allow" if found.allowing else None


@pytest.mark.parametrize(
    ("effect", "pattern", "target", "path", "expected"),
    [
        ("deny", "shop.test", "SHOP.test.:22", None, "deny"),
        ("deny", "https://shop.test/*", "shop.test:443", None, "deny"),
        ("deny", "domain:shop.test", "a.shop.test:443", None, "deny"),
        ("deny", "11.22.33.44", "0xb16212c:443", None, "deny"),
        ("deny", "bücher.test", "xn--bcher-kva.test:443", None, "deny"),
        ("deny", "shop.test", "other.test:443", None, None),
        ("ask", "*", "shop.test:443", None, "ask"),
        # A tunnel shows no path, so a rule about one may apply, and allows nothing.
        ("deny", "shop.test/admin", "shop.test:443", None, "ask"),
        ("deny", "shop.test/admin", "shop.test:80", "/%61dmin/users", "deny"),
        ("deny", "shop.test/admin", "shop.test:80", "/docs", None),
        ("deny", "shop.test/admin", "shop.test:80", "/docs/../admin", "ask"),
        ("deny", "shop.test/admin", "shop.test:80", "//admin", "ask"),
        ("allow", "https://shop.test/docs/*", "shop.test:443", None, None),
        ("allow", "https://shop.test/", "shop.test:443", None, None),
        ("allow", "http://shop.test/docs/*", "shop.test:80", "/docs/a", "allow"),
        ("allow", "http://shop.test/docs/*", "shop.test:80", "/docs/%2e%2e/admin", None),
        ("allow", "shop.test", "shop.test:443", None, "allow"),
        ("allow", "shop.test", "shop.test:22", None, None),
        ("allow", "*.shop.test", "a.shop.test:80", "/", "allow"),
    ],
)
def test_a_fetch_rule_binds_a_connection(effect, pattern, target, path, expected):
    assert outcome(effect, pattern, target, path) == expected


def test_only_a_rule_that_names_the_provider_holds_it_back():
    patterns = ("*", "https://*", "*/admin", "model.test", "*.test")
    found = [outcome("deny", pattern, "model.test:443", is_provider=True) for pattern in patterns]
    assert found == [None, None, None, "deny", "deny"]


def test_the_offered_rule_allows_one_host_and_port():
    targets = [
        "shop.test:443",
        "shop.test:80",
        "shop.test:22",
        "a.shop.test:443",
        "[2001:db8::1]:443",
        "[2001:db8::1]:1",
    ]
    for target in targets:
        pattern = rule_for_host(Attempt(parse_destination(target), ""))[len("fetch(") : -1]
        assert [other for other in targets if outcome("allow", pattern, other)] == [target]
