"""Assigning to a private name that Textual has renamed fails silently, so each one is looked for here."""

import ast
import inspect
import pkgutil
from importlib import import_module

import pytest
from textual.app import App
from textual.driver import Driver
from textual.drivers.linux_driver import LinuxDriver
from textual.message_pump import MessagePump
from textual.screen import ModalScreen, Screen
from textual.widget import Widget

import signoff.tui
import signoff_widgets
from signoff.tui import textual_private

OURS = [
    import_module(module.name)
    for package in (signoff.tui, signoff_widgets)
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
    if module.name != textual_private.__name__
]


def is_private(name):
    return name.startswith("_") and not name.startswith("__")


def private_names(thing):
    """The attributes that it reads or sets, and the methods that it defines."""
    nodes = list(ast.walk(ast.parse(inspect.getsource(thing))))
    names = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    names |= {node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)}
    return set(filter(is_private, names))


@pytest.fixture
async def plain():
    """An object of each of Textual's classes, the most specific first."""
    app = App()
    async with app.run_test():
        kinds = {App: app, Driver: LinuxDriver(app), ModalScreen: ModalScreen(), Screen: Screen(), Widget: Widget()}
        yield kinds


async def test_each_private_name_that_we_use_exists_in_textual(plain):
    checked = set()
    for thing, kind in [
        (textual_private.BaseApp, App),
        (textual_private.BaseDriver, Driver),
        (textual_private.laid_out_size, Screen),
        (textual_private.visible_widgets, Screen),
        (textual_private.settled_region, Screen),
        (textual_private.paint_now_if_changed, Screen),
    ]:
        assert private_names(thing) - set(dir(plain[kind])) == set()
        checked |= private_names(thing)
    of_rich = private_names(textual_private.use_256_colours)
    assert of_rich <= set(dir(plain[App].console))
    assert checked | of_rich == private_names(textual_private)


async def test_no_other_subclass_of_textuals_uses_or_shadows_a_private_name(plain):
    classes = {each for module in OURS for _, each in inspect.getmembers(module, inspect.isclass)}
    ours = {each for each in classes if each.__module__ in {module.__name__ for module in OURS}}
    subclasses = [each for each in ours if issubclass(each, MessagePump | Driver)]
    assert len(subclasses) > 20
    clashes = {}
    for subclass in subclasses:
        base = next(instance for kind, instance in plain.items() if issubclass(subclass, kind))
        if shared := private_names(subclass) & set(dir(base)):
            clashes[subclass.__name__] = shared
    assert clashes == {}


def test_no_other_module_imports_a_private_name_of_textuals():
    imported = [
        f"{node.module}.{name.name}"
        for module in OURS
        for node in ast.walk(ast.parse(module.__loader__.get_source(module.__name__)))
        if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] == "textual"
        for name in node.names
    ]
    assert imported and [name for name in imported if "._" in name] == []


async def test_only_a_widget_in_plain_view_has_a_settled_region():
    app, widget, notice = App(), Widget(), Widget()
    widget.styles.height, notice.styles.height = 5, 2
    notice.styles.layer, notice.styles.dock, notice.display = "notice", "top", False
    async with app.run_test(size=(20, 10)) as pilot:
        app.screen.styles.layers = ("default", "notice")
        app.screen.styles.overflow_y = "hidden"
        await app.mount(widget, notice)

        async def region():
            await pilot.pause()
            return textual_private.settled_region(app.screen, widget)

        assert await region() == (0, 0, 20, 5)
        notice.display = True
        assert await region() is None
        notice.display, widget.styles.height = False, 11
        assert await region() is None
        widget.styles.height = 10
        assert await region() == (0, 0, 20, 10)
        widget.display = False
        assert await region() is None
