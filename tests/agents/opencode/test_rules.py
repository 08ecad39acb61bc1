from fnmatch import fnmatchcase
from itertools import product

from hypothesis import given
from hypothesis import strategies as st

from signoff.agents.opencode.rules import (
    OUTSIDE,
    Exceptions,
    OpenCodeRule,
    Profile,
    asking,
    asking_config,
    asks,
    choose,
)

EXCEPTIONS = Exceptions(unchanged=("todowrite",), off=("mover_*",))
TOOLS = ["edit", "bash", "todowrite", OUTSIDE, "book_sign", "mover_go"]
rule_lists = st.lists(
    st.builds(
        OpenCodeRule,
        st.sampled_from(["*", "*", "b*", "*h", "book_*", *TOOLS]),
        st.sampled_from(["*", "*", "rm *", "rm -i *", "git *", "*.md"]),
        st.sampled_from(["allow", "ask", "deny"]),
    ),
    max_size=8,
)


def decide(rules, tool, subject):
    """As OpenCode does: the last match wins, and a name that ends in " *" also matches without that."""
    matching = [rule for rule in rules if fnmatchcase(tool, rule.tool.removesuffix(" *"))]
    return next((rule.effect for rule in reversed(matching) if fnmatchcase(subject, rule.pattern)), "ask")


def with_config(profile):
    """The profile as OpenCode 1 lists it once it has our config."""
    permission = asking_config([profile], EXCEPTIONS)["agent"][profile.name]["permission"]
    ours = [OpenCodeRule(key, *entry) for key, patterns in permission.items() for entry in patterns.items()]
    return Profile(profile.name, (*profile.rules, *ours))


@given(rule_lists)
def test_every_tool_asks_unless_it_is_denied_or_an_exception(rules):
    profile = Profile("build", tuple(rules))
    for tool, subject in product([*TOOLS, "brand_new"], ["rm a", "rm -i a.md", "git log", "a.md"]):
        before = decide(rules, tool, subject)
        special = {"todowrite": before, OUTSIDE: "allow", "mover_go": "deny"}
        expected = "deny" if before == "deny" else special.get(tool, "ask")
        assert decide([*rules, *asking(profile, EXCEPTIONS)], tool, subject) == expected
        assert decide(with_config(profile).rules, tool, subject) == expected


@given(rule_lists)
def test_our_config_is_recognised_when_it_comes_back(rules):
    profile = Profile("build", tuple(rules))
    assert asks(with_config(profile), EXCEPTIONS)
    assert asking_config([with_config(profile)], EXCEPTIONS) == asking_config([profile], EXCEPTIONS)


def test_config_from_before_the_user_added_a_deny_is_found_out():
    allow_all = Profile("build", (OpenCodeRule("*", "*", "allow"),))
    first, *ours = with_config(allow_all).rules
    assert not asks(allow_all, EXCEPTIONS)
    assert not asks(Profile("build", (first, OpenCodeRule("bash", "rm *", "deny"), *ours)), EXCEPTIONS)


def test_the_users_default_profile_is_used_unless_it_is_the_planning_one():
    plan, mine, helper = Profile("plan", ()), Profile("mine", ()), Profile("helper", (), primary=False)
    assert [choose([plan, helper, mine], planning) for planning in (False, True)] == [mine, plan]
    assert choose([helper, mine], planning=True) == mine
