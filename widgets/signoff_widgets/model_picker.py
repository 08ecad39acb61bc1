"""Picks a model. It opens at once, fills as the lists arrive, and says what is wrong with any that do not."""

from collections.abc import Callable, Iterator, Sequence

from textual.events import Key
from textual.strip import Strip

from signoff.core.models import Model, ModelChoice, ModelList
from signoff.core.text import one_line
from signoff.core.value import replace
from signoff_widgets.dialogs.picker import ListDialog
from signoff_widgets.dialogs.rows import Row, filtered
from signoff_widgets.drawing.frame import Hint
from signoff_widgets.drawing.prose import prose
from signoff_widgets.drawing.strips import span, spread

_MOST_RECENT = 5
_RECENT = "Recent"
_VARIANT_STEPS = {"left": -1, "shift+tab": -1, "right": 1, "tab": 1}


class ModelPicker(ListDialog[ModelChoice]):
    WIDTH = 88

    def __init__(
        self,
        lists: Sequence[ModelList],
        current: ModelChoice | None,
        recent: Sequence[ModelChoice],
        on_retry: Callable[[], None],
        on_connect: Callable[[], None] | None = None,
    ) -> None:
        super().__init__("Models", "Type to search")
        self._recent = recent
        self._retry = on_retry
        self._connect = on_connect
        self._picked_variants: dict[str, str | None] = {}
        self.update(lists, current)

    def update(self, lists: Sequence[ModelList], current: ModelChoice | None) -> None:
        self._lists = lists
        self._in_use = current
        self._models = {model.id: model for each in lists for model in each.models}
        stale = {model.id for each in lists if each.failure for model in each.models}
        groups: dict[str, list[Row]] = {}
        for model in self._models.values():
            groups.setdefault(model.provider, []).append(self._row(model, stale=model.id in stale))
        self._catalogue = [row for group in groups.values() for row in group]
        self.refilter()
        self.redraw()

    def _row(self, model: Model, *, stale: bool) -> Row:
        marked = self._in_use is not None and self._in_use.id == model.id
        group = f"{model.provider} (stale)" if stale else model.provider
        return Row(model.id, model.name or model.id, _facts(model), group, marked=marked, keywords=model.id)

    def refilter(self) -> None:
        # While searching, each model is listed once, under its provider.
        models = self._catalogue if self.typed.strip() else [*self._recent_rows(), *self._catalogue]
        rows = filtered([*self._failure_rows(), *models, *self._empty_provider_rows()], self.typed)
        if not self._models and not self._loading:
            rows.append(Row("no models", "No model is available.", note=self._remedy(), enabled=False))
        self._list.show([*rows, *self._loading_rows()], self.typed)

    @property
    def _loading(self) -> bool:
        return any(each.loading for each in self._lists)

    def _remedy(self) -> str:
        if self._connect:
            return "Press Ctrl+K to connect a provider with its API key, or Ctrl+R to look again."
        return "Log in or add a provider in the agent's own settings, then press Ctrl+R to look again."

    def _used(self) -> list[ModelChoice]:
        return [choice for choice in (self._in_use, *self._recent) if choice and choice.id in self._models]

    def _recent_rows(self) -> Iterator[Row]:
        used = list(dict.fromkeys(choice.id for choice in self._used()))[:_MOST_RECENT]
        for model in map(self._models.__getitem__, used):
            row = self._row(model, stale=False)
            yield replace(row, key=f"{_RECENT}\n{model.id}", label=f"{row.label} · {model.provider}", group=_RECENT)

    def _failure_rows(self) -> Iterator[Row]:
        for each in self._lists:
            if (failure := each.failure) and not each.loading:
                retry = "The rows below are from the last good list. " * bool(each.models) + "Ctrl+R tries again."
                note = "\n".join(part for part in (failure.why, f"{failure.remedy} {retry}".strip()) if part)
                label = failure.what if each.name in failure.what else f"{each.name}: {failure.what}"
                yield Row(f"failed {each.name}", label, note=note, enabled=False, problem=True)

    def _loading_rows(self) -> list[Row]:
        loading = [each.name for each in self._lists if each.loading]
        return [Row(f"loading {name}", f"Loading {name}…", enabled=False) for name in loading]

    def _empty_provider_rows(self) -> Iterator[Row]:
        listed = {name for model in self._models.values() for name in (model.provider, model.id.partition("/")[0])}
        for each in self._lists:
            for provider in () if each.loading or each.failure else each.providers:
                if not listed & {provider.id, provider.name}:
                    label = "Configured, but it lists no models."
                    yield Row(f"empty {provider.id}", label, group=provider.name, enabled=False)

    @property
    def _model(self) -> Model | None:
        return self._models[self.current.keywords] if self.current else None

    def _variant(self, model: Model) -> str | None:
        """The one picked here, else the one it was last used with."""
        last = next((choice.variant for choice in self._used() if choice.id == model.id), None)
        variant = self._picked_variants.get(model.id, last)
        return variant if variant in model.variants else None

    def choose(self) -> None:
        if model := self._model:
            self.dismiss(ModelChoice(model.id, self._variant(model)))

    def take_key(self, event: Key) -> None:
        model = self._model
        if event.key == "ctrl+r":
            self._retry()
        elif event.key == "ctrl+k" and self._connect:
            self._connect()
        elif event.key in _VARIANT_STEPS and model and model.variants:
            variants = [None, *model.variants]
            index = variants.index(self._variant(model)) + _VARIANT_STEPS[event.key]
            self._picked_variants[model.id] = variants[index % len(variants)]
        else:
            super().take_key(event)

    def hints(self) -> list[Hint]:
        hints = [("Enter", "Use")] * bool(self._models)
        hints += [("←→", "Variant")] * any(model.variants for model in self._models.values())
        hints.append(("^R", "Retry" if any(each.failure for each in self._lists) else "Refresh"))
        return [*hints, *[("^K", "Connect")] * bool(self._connect), ("Esc", "Close")]

    def corner(self) -> str:
        return "loading…" if self._loading else super().corner()

    def draw_empty(self, width: int) -> list[Strip]:
        return prose("No model matches.", width, self.theme_styles.muted)

    def draw_footer(self, width: int) -> list[Strip]:
        """Always as many lines, so that the box keeps its size as the cursor moves."""
        if not self._models:
            return []
        styles, model = self.theme_styles, self._model
        priced = model is not None and model.input_price is not None
        legend = span("context · $ in / out per 1M tokens" * priced, styles.muted)
        lines = [spread(span(one_line(model.id) if model else "", styles.muted), legend, width)]
        if any(each.variants for each in self._models.values()):
            lines.append(self._variant_line(model, width) if model and model.variants else span(""))
        return lines

    def _variant_line(self, model: Model, width: int) -> Strip:
        styles, chosen = self.theme_styles, self._variant(model)

        def option(variant: str | None) -> Strip:
            name = one_line(variant or "default")
            return span(f"‹{name}›", styles.key) if variant == chosen else span(f" {name} ", styles.text)

        label = span("Variant ", styles.muted)
        line = Strip.join([label, *map(option, [None, *model.variants])])
        return line if line.cell_length <= width else Strip.join([label, option(chosen)])


def _facts(model: Model) -> str:
    """Padded into columns."""
    context = _tokens(model.context) if model.context else ""
    if model.input_price is None or model.output_price is None:
        price = ""
    elif model.input_price == model.output_price == 0:
        price = "$0"
    else:
        price = f"{_dollars(model.input_price)} / {_dollars(model.output_price)}"
    return f"{context:>5}  {price:>14}" if context or price else ""


def _tokens(number: int) -> str:
    if number >= 999_500:
        return f"{number / 1e6:.1f}".removesuffix(".0") + "M"
    return f"{number / 1000:.0f}K" if number >= 1000 else str(number)


def _dollars(price: float) -> str:
    return f"${price:.2g}" if 0 < price < 0.1 else f"${price:.2f}".removesuffix(".00")
