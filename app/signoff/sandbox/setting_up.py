"""Sets up one process tree: its mounts, its private home, its variables and its logins. Blocking."""

import hashlib
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from signoff.core.value import Value, replace
from signoff.processes.starting import WATCHDOG
from signoff.sandbox import login_rows, system
from signoff.sandbox.bubblewrap import Bubblewrap
from signoff.sandbox.home import Home
from signoff.sandbox.layout import SHARED_FOLDERS, Layout
from signoff.sandbox.logins import Login
from signoff.sandbox.mounts import Kind, Mount, Mounts, is_within, route_to
from signoff.sandbox.needs import Needs
from signoff.sandbox.network.gateway import LAUNCHER
from signoff.sandbox.scratch import Scratch
from signoff.sandbox.stray_files import PrivateFolders
from signoff.sandbox.toolchains import Toolchains
from signoff.sandbox.variables import Variables

LAUNCHER_INSIDE = system.OWN_FOLDER / "launcher.py"
WATCHDOG_INSIDE = system.OWN_FOLDER / "watchdog.py"
_TEMPORARY = {"/tmp": "tmp", "/var/tmp": "var-tmp"}
"""On disk and not in memory, so that work in them can be found from outside, also after a kill."""


class Order(Value):
    """What one process tree gets beyond the layout."""

    command: Sequence[str]
    """With the program's full path."""
    root: Path
    """The folder that it sees as the project."""
    environment: Mapping[str, str]
    """The user's, with what the config and the adapter add for this process."""
    needs: Needs | None = None
    """Only an agent has any."""
    own_files: Sequence[Path] = ()
    variables: Sequence[str] = ()
    """Those that it gets although they may be secret."""


class Tree(Value):
    scratch: Scratch
    home: Home
    mounts: Sequence[Mount]
    variables: Variables
    private: PrivateFolders


class Builder(Value):
    layout: Layout
    bubblewrap: Bubblewrap
    git_settings: Mapping[str, str]
    dependencies: Sequence[str]

    def build(self, order: Order) -> Tree:
        scratch = Scratch.make(self.layout.data)
        try:
            return self._build(order, scratch)
        except BaseException:
            scratch.remove()
            raise

    def _build(self, order: Order, scratch: Scratch) -> Tree:
        layout, needs = self.layout, order.needs or Needs()
        layout.check()
        mounts = Mounts(layout.changeable, (layout.real_home, layout.real_data, layout.config, *SHARED_FOLDERS))
        toolchains = Toolchains(mounts, layout.real_home)
        system.show_system(mounts)
        self._add_programs(order, mounts, toolchains)
        self._add_folders(order, mounts, toolchains)
        home = Home(scratch.path, layout, order.environment, mounts)
        home.furnish(self.git_settings)
        home.furnish_for(needs, toolchains)
        for inside, name in _TEMPORARY.items():
            (scratch.path / name).mkdir(mode=0o700)
            mounts.add(Kind.FRESH, Path(inside), scratch.path / name)
        chosen = [mount for mount in mounts.in_order() if not self._is_in_the_way(mount, home)]
        logins = list(self._logins(needs, home, chosen, scratch))
        if logins:
            scratch.hold(logins)
        for login in logins:
            home.give(login.name)
        named = re.findall(needs.named_variables, home.settings + self._config_in_variables(needs))
        wanted = (*layout.variables, *order.variables, *needs.variables, *needs.file_variables, *filter(None, named))
        private = PrivateFolders(
            state=str(layout.state),
            copy=str(order.root),
            project=str(layout.project),
            home=str(layout.real_home),
            sources={str(mount.target): mount.source for mount in chosen if mount.kind is Kind.FRESH},
            mount_points=frozenset(str(mount.target) for mount in chosen),
        )
        scratch.describe(private)
        return Tree(scratch, home, chosen, Variables(layout.environment, wanted, needs.moving_variables), private)

    def _add_programs(self, order: Order, mounts: Mounts, toolchains: Toolchains) -> None:
        layout, environment = self.layout, order.environment
        self.bubblewrap.show_tools(toolchains)
        mounts.add(Kind.READ_ONLY, LAUNCHER_INSIDE, LAUNCHER)
        mounts.add(Kind.READ_ONLY, WATCHDOG_INSIDE, WATCHDOG[-1])
        toolchains.show_all(environment)
        toolchains.show_program(Path(layout.environment.get("SHELL", "")))
        for word in order.command if order.needs else order.command[:1]:  # an agent may be a script
            toolchains.show_program(Path(word))
        for name in self.dependencies:
            toolchains.show_python_of(layout.project / name)
        needs = order.needs or Needs()
        named = (environment.get(name, "") for name in needs.file_variables)
        for path in (*map(str, order.own_files), *needs.shown, *named):
            mounts.show(Path(path))

    def _add_folders(self, order: Order, mounts: Mounts, toolchains: Toolchains) -> None:
        layout = self.layout
        mounts.add(Kind.LASTING, layout.project, order.root)
        mounts.add_links(route_to(layout.data))  # the copy's git names its objects by this path
        mounts.add_links(route_to(layout.linked_project or layout.project))
        for target, source in layout.objects.items():
            mounts.add(Kind.READ_ONLY, target, source)
        for folder in layout.read:
            toolchains.show_folder(folder)
        for route in filter(None, map(route_to, layout.write)):
            # Checked again, since a sandbox that is running may just have put a link into another of these.
            if not route.has_link_in(layout.changeable):
                mounts.add_links(route)
                mounts.add(Kind.LASTING, route.real, route.real)
        for private in (layout.real_data, layout.config):
            mounts.hide(private)

    def _is_in_the_way(self, mount: Mount, home: Home) -> bool:
        """Of a link at a path where the private home has something of its own."""
        real_home = self.layout.real_home
        is_in_home = mount.kind is Kind.LINK and is_within(mount.target, real_home)
        return is_in_home and os.path.lexists(home.folder / mount.target.relative_to(real_home))

    def _config_in_variables(self, needs: Needs) -> str:
        passed = Variables(self.layout.environment, needs.variables).passed(self.layout.environment)
        return "\n".join(passed.values())

    def _logins(self, needs: Needs, home: Home, mounts: Sequence[Mount], scratch: Scratch) -> Iterator[Login]:
        layout, tables = self.layout, needs.login_tables
        for path in (*needs.logins, *([tables.path] if tables else [])):
            inside = layout.real_home / path.removeprefix("~/")
            holder = [mount for mount in mounts if is_within(inside, mount.target)][-1]
            if holder.kind not in (Kind.FRESH, Kind.KEPT):
                continue  # the user has shown the real one
            outside = str(home.outside(needs, path))
            notes = layout.state if holder.kind is Kind.KEPT else scratch.path
            note = notes / "logins" / hashlib.sha256(os.fsencode(outside)).hexdigest()[:16]
            login = Login(outside, holder.source, str(inside.relative_to(holder.target)), str(note))
            if tables and path == tables.path:
                script = self.bubblewrap.for_a_script(Path(login_rows.__file__), Path(holder.source))
                login = replace(login, rows=tables.rows, copied_once=tables.copied_once, script=tuple(script))
            yield login
