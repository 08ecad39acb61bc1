"""Whatever a user or an agent writes gets a verdict or a clear error."""

import gc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from signoff.core.failure import SignoffError
from signoff.core.modes import Mode
from signoff.policy.bash import parse
from signoff.policy.commands import Script
from signoff.policy.grants import Grants
from tests.policy.samples import ALLOW, DENY, edit, fetch, read, rules, run, tool

SIGNS = [*"*?[]{}(),.|/\\'\"~$!^-: \n#=@%aé\udc80\0", "**", "..", "b.c", "domain:", "://", "--x", "HOME"]
WORDS = """cat cp mv ln rm find xargs parallel sh -c sed awk grep tar git config npx env cd pushd popd read printf echo
    ls patch curl uv run -r -t -I -exec -name -o ! ( ) \\; + {} ::: -- - ; && | < > <<< $( ) $f ${f%a} "$@" f= for in do
    done . .. / ~ ~x * ** [ [a-] {a,b} '' a/b -i -e --x= -C -f $PWD"""


def texts(pieces, glue=""):
    return st.lists(st.sampled_from(pieces), min_size=1, max_size=9).map(glue.join)


@settings(max_examples=400)
@given(st.sampled_from(["run", "edit", "read", "fetch", "tool"]), texts(SIGNS))
def test_a_rule_is_refused_or_can_be_applied(policy, action, pattern):
    try:
        given = rules(deny=[f"{action}({pattern})"])
    except SignoffError as error:
        assert error.failure.remedy
        return
    for request in (run("cat -n a/b.c"), edit("a"), read("/b.c"), fetch("https://b.c/a"), tool("a")):
        verdict = policy.judge(request, Mode.AUTO, given)
        assert verdict.effect is not DENY or verdict.rules == tuple(given)


@settings(max_examples=300)
@given(texts(WORDS.split(), " "), texts(SIGNS))
def test_a_line_gets_a_verdict_and_each_offer_for_it_works(policy, words, signs):
    for line in (words, f"{words} {signs}"):
        policy.judge(run(line), Mode.AUTO, rules(deny=["read(a/**)", "run(git push -f *)", "fetch(a)"]))
        for offer in Grants(policy, run(line)).options:
            assert policy.judge(run(line), Mode.ASK, rules(allow=offer.rules)).effect is ALLOW


@pytest.mark.parametrize(
    ("line", "why"),
    [("echo $(" * 2000 + "a" + ")" * 2000, "nested too deeply"), ("a=1; " * 600 + "echo $a; " * 600, "too long")],
)
def test_a_line_that_would_cost_too_much_gets_a_card_and_a_deny_still_binds_the_rest_of_it(policy, line, why):
    verdict = policy.judge(run(line), Mode.AUTO, [])
    assert verdict.is_restricted and why in str(verdict.warnings)
    assert policy.judge(run(f"{line}\ngit push -f"), Mode.AUTO, rules(deny=["run(git push -f *)"])).effect is DENY


def test_parsing_a_line_leaves_nothing_in_memory():
    def scripts():
        gc.collect()
        return sum(type(each) is Script for each in gc.get_objects())

    before = scripts()
    parse("cd src && make | tail")
    assert scripts() <= before
