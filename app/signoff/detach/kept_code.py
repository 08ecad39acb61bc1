"""Keeps a detached signoff on its own version. It imports many modules late, and an upgrade replaces their files."""

import sys
import zlib
from collections.abc import Sequence
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType

PACKAGES = ("signoff", "signoff_widgets")


class _Source:
    def __init__(self, path: Path, *, is_imported: bool) -> None:
        self.path = path
        text = path.read_bytes()
        self._checksum = zlib.crc32(text)
        self.packed = None if is_imported else zlib.compress(text, 1)

    def has_changed(self) -> bool:
        try:
            return zlib.crc32(self.path.read_bytes()) != self._checksum
        except OSError:
            return True


class _Loader(SourceFileLoader):
    source: _Source

    def get_code(self, fullname: str) -> CodeType | None:
        if self.source.packed is not None and self.source.has_changed():
            return compile(zlib.decompress(self.source.packed), self.path, "exec", dont_inherit=True)
        return super().get_code(fullname)


class KeptCode(MetaPathFinder):
    """Making one and `is_outdated` read every source file, so call both in a thread."""

    def __init__(self, packages: Sequence[str] = PACKAGES) -> None:
        self._sources: dict[str, _Source] = {}
        for package in packages:
            root = Path(sys.modules[package].__path__[0])
            for path in root.rglob("*.py"):
                name = ".".join(path.relative_to(root.parent).with_suffix("").parts).removesuffix(".__init__")
                self._sources[name] = _Source(path, is_imported=name in sys.modules)

    def install(self) -> None:
        sys.meta_path.insert(0, self)

    def is_outdated(self) -> bool:
        return any(source.has_changed() for source in self._sources.values())

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not (source := self._sources.get(fullname)):
            return None
        loader = _Loader(fullname, str(source.path))
        loader.source = source
        return spec_from_file_location(fullname, source.path, loader=loader)
