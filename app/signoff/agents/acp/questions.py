"""An agent's form (an elicitation, or Qwen's kind of request) as questions, and their answers on the wire. No I/O."""

from signoff.agents.acp.logins import page_of
from signoff.agents.acp.wire import Json, at, fields, items, text
from signoff.core.choices import distinct, is_picked, yes_or_no
from signoff.core.requests import Choice, Question
from signoff.core.text import file_name
from signoff.core.value import Value, replace

# What OpenCode, Vibe and Claude put above their questions.
_EMPTY_LEADS = ("Questions", "User input required", "Please answer the following questions.")


class _Field(Value):
    key: str
    type: str
    question: Question
    values: dict[str, object]
    """By label."""
    own_words_key: str | None
    """Claude and Codex pair a list of choices with a second field for a typed answer."""


class Form:
    def __init__(self, params: Json, *, only_choices: bool = False) -> None:
        properties, message = fields(params, "requestedSchema", "properties"), text(params, "message")
        companions = {owner: key for key in properties if (owner := _owner(key, properties))}
        keys = [key for key in properties if key not in companions.values()]
        leads = _leads(message, keys, properties)
        self._fields = [_field(key, properties[key], leads.get(key, ""), companions.get(key)) for key in keys]
        page = page_of(params)
        asked = f"{message}\nWill you open this address? {file_name(page.url)}".lstrip() if page else message
        confirmation = Question(asked or "Go on?", choices=(Choice("Yes"), Choice("No")))
        self._is_page = page is not None
        questions = [field.question for field in self._fields] or [confirmation]
        self.questions = tuple(replace(each, takes_own_words=not (only_choices and each.choices)) for each in questions)

    def filled(self, answers: tuple[tuple[str, ...], ...]) -> Json:
        """Raises `ValueError` for words where a number, or a yes or no, is wanted."""
        if not self._fields and answers != (("Yes",),):
            return {"action": "decline"}
        if self._is_page:
            return {"action": "accept"}
        content: Json = {}
        for field, given in zip(self._fields, answers, strict=False):
            typed = [answer for answer in given if not is_picked(answer, field.values)]
            if field.own_words_key and typed:
                content[field.own_words_key] = "\n".join(typed)
                given = tuple(answer for answer in given if is_picked(answer, field.values))
            if values := [field.values[answer] if is_picked(answer, field.values) else answer for answer in given]:
                content[field.key] = values if field.question.multiple else _converted(values[0], field.type)
        return {"action": "accept", "content": content}


def questions_in(tool_call: Json) -> tuple[Question, ...]:
    """Qwen asks its questions as a request for permission."""
    if text(tool_call, "_meta", "qwenInteractionKind") != "user_question":
        return ()
    listed = items(tool_call, "_meta", "qwenQuestions") or items(tool_call, "rawInput", "questions")
    return tuple(
        Question(
            text(asked, "question"),
            text(asked, "header"),
            distinct(
                [Choice(text(option, "label"), text(option, "description")) for option in items(asked, "options")]
            ),
            at(asked, "multiSelect") is True,
        )
        for asked in listed
    )


def answers_for_qwen(answers: tuple[tuple[str, ...], ...]) -> Json:
    """They go beside the outcome of its request."""
    return {"answers": {str(index): ", ".join(given) for index, given in enumerate(answers) if given}}


def _leads(message: str, keys: list[str], properties: Json) -> dict[str, str]:
    """What goes above each field. Kimi numbers its fields, and has their questions only as the lines of the message."""
    if message in _EMPTY_LEADS or list(properties) != [f"q{index}" for index in range(len(keys))]:
        return dict.fromkeys(keys[:1], message)
    lines = message.split("\n")
    return dict(zip(keys, lines, strict=True)) if len(lines) == len(keys) else dict.fromkeys(keys, message)


def _owner(key: str, properties: Json) -> str | None:
    owner = text(properties[key], "_meta", "codex", "questionId") or key.removesuffix("_custom")
    return owner if owner != key and owner in properties else None


def _field(key: str, schema: object, lead: str, own_words_key: str | None) -> _Field:
    kind = text(schema, "type")
    listing = at(schema, "items") if kind == "array" else schema
    titled = (
        items(listing, "oneOf") or items(listing, "anyOf") or [{"const": value} for value in items(listing, "enum")]
    )
    options = [(option, value) for option in titled if (value := text(option, "const"))]
    choices = [Choice(text(option, "title") or value, text(option, "description")) for option, value in options]
    constants = [value for _, value in options]
    values: dict[Choice, object] = dict(zip(distinct(choices, constants), constants, strict=True))
    if kind == "boolean":
        values = {Choice("Yes"): True, Choice("No"): False}
    header, words = text(schema, "title"), text(schema, "description")
    if at(schema, "_meta", "codex"):  # Codex has them the other way round
        header, words, lead = words, header, ""
    if words and lead in _EMPTY_LEADS:
        lead = ""
    asked = "\n".join(dict.fromkeys(filter(None, (lead, words)))) or header or text(key)
    question = Question(asked, "" if header == asked else header, tuple(values), kind == "array")
    return _Field(key, kind, question, {choice.label: value for choice, value in values.items()}, own_words_key)


def _converted(value: object, kind: str) -> object:
    if isinstance(value, str) and kind == "boolean":
        return yes_or_no(value)
    if isinstance(value, str) and kind in ("integer", "number"):
        return int(value) if kind == "integer" else float(value)
    return value
