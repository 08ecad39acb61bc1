"""The words for an agent's failures, and the way out that goes with each."""

import signal
from dataclasses import replace

from signoff.core.events import AgentExited
from signoff.core.failure import Failure, FailureKind, SignoffError
from signoff.core.text import count
from signoff.session.link import AgentLink
from signoff.session.state import Offer


def exit_of(link: AgentLink, exited: AgentExited) -> str:
    if exited.status is None:
        return f"The connection to {link.title} was lost"
    if exited.status >= 0:
        return f"{link.title} exited with status {exited.status}"
    names = {member.value: member.name for member in signal.Signals}
    return f"{link.title} was killed by {names.get(-exited.status, f'signal {-exited.status}')}"


def death(link: AgentLink, exited: AgentExited, what: str, remedy: str) -> Failure:
    why = exited.stderr.strip() or ("" if exited.status is None else "It wrote nothing to stderr.")
    return _advise(link, Failure(f"{exit_of(link, exited)} {what}".strip(), why), remedy)


def failed_turn(link: AgentLink, failure: Failure | None) -> tuple[Failure, Offer]:
    failure = failure or Failure("The turn failed")
    if not failure.why and failure.kind is FailureKind.PROVIDER:
        failure = replace(failure, why="The provider gave no reason.")
    if failure.kind is FailureKind.LOGIN:
        return _advise(link, failure, "/login logs in, and /retry sends the prompt again."), Offer.LOGIN
    return _advise(link, failure, "/retry picks a model and sends the prompt again."), Offer.OTHER_MODEL


def failed_start(link: AgentLink, failure: Failure) -> tuple[Failure, Offer]:
    match failure.kind:
        case FailureKind.NOT_INSTALLED:
            return failure, Offer.INSTALL if link.spec.package else Offer.RESTART
        case FailureKind.LOGIN:
            return _advise(link, failure, "/login logs in, and /restart then starts it again."), Offer.LOGIN
        case FailureKind.UNTRUSTED:
            return failure, Offer.RESTART
        case FailureKind.SESSION_GONE:
            return replace(failure, remedy="/agent carries the conversation over to a new session."), Offer.CARRY_OVER
        case _:
            return _advise(link, failure, "/restart tries again, and /agent picks another agent."), Offer.RESTART


def restart_refused(link: AgentLink) -> SignoffError:
    return SignoffError(
        f"{link.title} cannot be restarted while {count(len(link.jobs), 'background job')} would be lost",
        "\n".join(job.title for job in link.jobs),
        "Wait for them, or end them with /jobs.",
    )


def _advise(link: AgentLink, failure: Failure, advice: str) -> Failure:
    log = link.info.log if link.info else str(link.log)
    lines = [failure.remedy, advice, "" if log in str(failure) or link.spec.url else f"Log: {log}"]
    return replace(failure, remedy="\n".join(filter(None, lines)))
