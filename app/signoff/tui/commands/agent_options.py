"""What the agent offers besides its models: options and skills."""

from signoff.core.agent_options import AgentOption, OptionValue, named, split_choice
from signoff.core.failure import SignoffError
from signoff.session.session import Session
from signoff.session.values import AgentState
from signoff.tui.command import Group, command
from signoff.tui.flash import Flash
from signoff.tui.flows import Flows
from signoff_widgets.dialogs.picker import Picker, Row

_FOOTER = "A choice holds for this session, from the next turn. It never changes what needs a card."


@command("options", Group.AGENT, "Set the agent's options, such as a fast mode", slash="/options [NAME [VALUE]]")
async def pick_option(argument: str, session: Session, flows: Flows, flash: Flash) -> None:
    view = session.view
    await _until_ready(session)
    if not view.options:
        flash(f"{view.agent.title} offers no options with this model")
        return
    name, value = split_choice(argument, view.options)
    if not value:
        options = [named(name, view.options, "option")] if name else view.options
        choices = [(option, each) for option in options for each in option.values]
        rows = [_row(str(index), *choice) for index, choice in enumerate(choices)]
        if not (row := await flows.ask(Picker(f"Options of {view.agent.title}", rows, footer=_FOOTER))):
            return
        name, value = (part.id for part in choices[int(row.key)])
    session.choose_option(name, value)


def _row(key: str, option: AgentOption, value: OptionValue) -> Row:
    facts = ("default" if value.id == option.default else "", str(value.model or ""))
    return Row(
        key,
        value.name,
        " · ".join(filter(None, facts)),
        f"{option.name}: {option.description}" if option.description else option.name,
        value.description,
        marked=value.id == option.current,
        keywords=f"{option.id} {option.name}",
    )


async def _until_ready(session: Session) -> None:
    session.start()
    await session.until(lambda: session.view.agent.state is not AgentState.STARTING)
    if not session.view.agent.is_ready:
        raise SignoffError(f"{session.view.agent.title} did not start", "The transcript says why.")
