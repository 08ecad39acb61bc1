"""The words for an agent's failures, and the recovery that goes with each."""

import signal

from signoff.core.events import AgentExited
from signoff.core.failure import Failure, FailureKind
from signoff.core.status import Recovery
from signoff.core.turn_state import Turn
from signoff.core.value import replace
from signoff.session.values import AgentStatus


def exit_of(agent: AgentStatus, exited: AgentExited) -> str:
    if exited.status is None:
        return f"The connection to {agent.title} was lost"
    if exited.status >= 0:
        return f"{agent.title} exited with status {exited.status}"
    names = {member.value: member.name for member in signal.Signals}
    return f"{agent.title} was killed by {names.get(-exited.status, f'signal {-exited.status}')}"


def death(agent: AgentStatus, exited: AgentExited, what: str, remedy: str) -> Failure:
    why = exited.stderr.strip() or ("" if exited.status is None else "It wrote nothing to stderr.")
    return _advise(agent, Failure(f"{exit_of(agent, exited)} {what}".strip(), why), remedy)


def death_in_turn(agent: AgentStatus, exited: AgentExited, turn: Turn, *, has_acted: bool) -> Failure:
    if not turn.prompt:
        return death(agent, exited, "in mid-turn", "")
    if has_acted:
        return death(agent, exited, "after it had begun to make changes", "Check /diff. /retry continues the turn.")
    return death(agent, exited, "again", "/retry tries once more.")


def failed_turn(agent: AgentStatus, failure: Failure | None) -> tuple[Failure, Recovery]:
    failure = failure or Failure("The turn failed")
    if not failure.why and failure.kind is FailureKind.PROVIDER:
        failure = replace(failure, why="The provider gave no reason.")
    if failure.kind is FailureKind.LOGIN:
        return _advise(agent, failure, "/login logs in from here. /retry sends the prompt again."), Recovery.LOGIN
    return _advise(agent, failure, "/retry picks a model and sends the prompt again."), Recovery.OTHER_MODEL


def failed_start(agent: AgentStatus, failure: Failure) -> tuple[Failure, Recovery]:
    match failure.kind:
        case FailureKind.NOT_INSTALLED:
            return failure, Recovery.INSTALL if agent.spec.package else Recovery.RESTART
        case FailureKind.LOGIN:
            return _advise(
                agent, failure, "/login logs in from here. After a login elsewhere, use /restart."
            ), Recovery.LOGIN
        case FailureKind.UNTRUSTED:
            return failure, Recovery.RESTART
        case FailureKind.SESSION_GONE:
            return replace(
                failure, remedy="/agent carries the conversation over to a new session."
            ), Recovery.CARRY_OVER
        case _:
            return _advise(agent, failure, "/restart tries again, and /agent picks another agent."), Recovery.RESTART


def _advise(agent: AgentStatus, failure: Failure, advice: str) -> Failure:
    log = agent.info.log if agent.info else str(agent.log)
    lines = [failure.remedy, advice, "" if log in str(failure) or agent.spec.url else f"Log: {log}"]
    return replace(failure, remedy="\n".join(filter(None, lines)))
