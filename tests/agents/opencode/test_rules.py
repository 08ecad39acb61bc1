from fnmatch import fnmatchcase

from hypothesis import given
from hypothesis import strategies as st

from signoff.agents.opencode.rules import Profile, Rule, asking, asking_config, asks, choose, tools_to_guard
from signoff.core.tools import Action

GUARDED = ("edit", "bash")
rule_lists = st.lists(
    st.builds(
        Rule,
        st.sampled_from(["*", "edit", "bash", "b*", "read"]),
        st.sampled_from(["*", "rm *", "rm -i *", "git *", "*.md"]),
        st.sampled_from(["allow", "ask", "deny"]),
    ),
    max_size=8,
)


def decide(rules, tool, subject):
    """As OpenCode does: the last match wins."""
    matching = (rule for rule in reversed(rules) if fnmatchcase(tool, rule.tool) and fnmatchcase(subject, rule.pattern))
    return next((rule.effect for rule in matching), "ask")


def with_config(profile):
    """The profile as OpenCode 1 lists it once it has our config."""
    permission = asking_config([profile], GUARDED)["agent"].get(profile.name, {}).get("permission", {})
    ours = [Rule(key, *entry) for key, patterns in permission.items() for entry in patterns.items()]
    return Profile(profile.name, (*profile.rules, *ours))


@given(
    rule_lists, st.sampled_from(["edit", "bash", "read"]), st.sampled_from(["rm a", "rm -i a.md", "git log", "a.md"])
)
def test_r3_derived_rules_turn_each_allow_into_an_ask_and_change_nothing_else(rules, tool, subject):
    before = decide(rules, tool, subject)
    after = decide([*rules, *asking(Profile("build", tuple(rules)), GUARDED)], tool, subject)
    assert after == ("ask" if before == "allow" and tool in GUARDED else before)


@given(rule_lists)
def test_our_config_is_recognised_when_it_comes_back(rules):
    profile = Profile("build", tuple(rules))
    assert asks(with_config(profile), GUARDED)
    assert asking_config([with_config(profile)], GUARDED) == asking_config([profile], GUARDED)


def test_config_from_before_the_user_added_a_deny_is_found_out():
    allow_all = Profile("build", (Rule("*", "*", "allow"),))
    first, *ours = with_config(allow_all).rules
    assert not asks(allow_all, GUARDED)
    assert not asks(Profile("build", (first, Rule("bash", "rm *", "deny"), *ours)), GUARDED)


def test_a_rule_on_reads_guards_searches_too():
    assert tools_to_guard([Action.READ], "bash", "task") == ("edit", "bash", "glob", "grep", "read")


def test_the_users_default_profile_is_used_unless_it_is_the_planning_one():
    plan, mine, helper = Profile("plan", ()), Profile("mine", ()), Profile("helper", (), primary=False)
    assert [choose([plan, helper, mine], planning) for planning in (False, True)] == [mine, plan]
    assert choose([helper, mine], planning=True) == mine
