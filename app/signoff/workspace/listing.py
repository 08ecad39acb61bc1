"""Lists a folder's files as git would, whether or not it is a repository, and looks into nested repositories too."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path

from signoff.processes.process_group import ProcessGroup
from signoff.workspace.git import Git, nul_joined, nul_split
from signoff.workspace.repository import git_folder, root_of, shared_git_folder, small_text

RULES_FILE = ".gitignore"
_ALWAYS_IGNORED = (".hg/", ".svn/", ".jj/")
# Overrides every `.gitattributes`, so that bytes are kept exactly.
_NO_CONVERSION = "* -text -crlf -eol -filter -ident -working-tree-encoding -diff\n"


def private_git(processes: ProcessGroup, store: Path, directory: Path, ignore_file: Path) -> Git:
    """A git that takes `directory` for its work tree, and `store`, made if need be, for its repository."""
    if not (store / "HEAD").exists():
        for folder in ("objects", "refs", "info"):
            (store / folder).mkdir(parents=True, exist_ok=True)
        (store / "info" / "attributes").write_text(_NO_CONVERSION)
        (store / "HEAD").write_text("ref: refs/heads/main\n")
    swapped = str(directory).swapcase()
    settings = {
        "core.excludesFile": str(ignore_file),
        "core.ignoreCase": str(swapped != str(directory) and os.path.exists(swapped)),
        "core.protectNTFS": "false",
        "core.protectHFS": "false",
        "core.compression": "1",
    }
    return Git(processes, directory, settings=settings).having(GIT_DIR=store, GIT_WORK_TREE=directory)


def unindexed(git: Git) -> bytes:
    """The files that are neither in the index nor ignored, each followed by NUL."""
    listing = git.run("ls-files", "-z", "--others", "--exclude-standard")
    if b"/\0" not in listing:
        return listing
    names: list[bytes] = []
    for name in listing.split(b"\0")[:-1]:
        if name.endswith(b"/"):  # a repository, which git enters only once the index has a file of it
            nested = git.at(git.directory / os.fsdecode(name))
            nested = nested.having(GIT_INDEX_FILE=Path(git.variables["GIT_DIR"], "no-index"))
            names += (name + inner for inner in unindexed(nested).split(b"\0")[:-1])
        else:
            names.append(name)
    return b"".join(name + b"\0" for name in names)


@contextmanager
def ignored(git: Git) -> Iterator[Callable[[], list[str]]]:
    """What is ignored and not in the index. A folder that is ignored whole is named, not entered.

    git works meanwhile. What it yields waits for the list.
    """
    with git.started("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory") as finish:
        yield lambda: nul_split(finish())


def ignored_among(git: Git, names: Collection[str]) -> set[str]:
    """By the rules alone, whatever the index holds."""
    if not names:
        return set()
    feed = nul_joined(f"./{name}" for name in names)  # or a leading colon would be read as magic
    found = git.run("check-ignore", "--no-index", "-z", "--stdin", feed=feed, accept=(0, 1))
    return {name.removeprefix("./") for name in nul_split(found)}


def folders_of(files: Iterable[str]) -> set[str]:
    """With those above them. The top has an empty name."""
    folders, level = set[str](), files
    while level := {name.rpartition("/")[0] for name in level} - folders:
        folders |= level
    return folders


def repositories(directory: Path, files: Iterable[str]) -> list[str]:
    """`directory` itself, as an empty name, then the folders of the nested repositories that hold any of `files`."""
    return ["", *(folder for folder in folders_of(files) if folder and os.path.lexists(f"{directory}/{folder}/.git"))]


def tracked(processes: ProcessGroup, directory: Path, folders: Iterable[str]) -> Iterator[str]:
    """What the user's repositories track in these folders of `directory`."""
    for folder in folders:
        if root := root_of(directory / folder):
            git = Git(processes, directory / folder).having(GIT_DIR=git_folder(root), GIT_WORK_TREE=root)
            prefix = os.path.join(folder, "")
            # 128: a broken repository, which tracks nothing and is not ours to report.
            yield from (prefix + name for name in nul_split(git.run("ls-files", "-z", accept=(0, 128))))


def users_ignore_file(processes: ProcessGroup) -> Path:
    homes = {name: os.environ[name] for name in ("HOME", "XDG_CONFIG_HOME") if name in os.environ}
    query = ("config", "--global", "--includes", "--path", "core.excludesFile")
    # 1: not set. 128: no home, or a broken config, which is not ours to report.
    named = Git(processes, Path("/"), homes).line(*query, accept=(0, 1, 128))
    return Path(named or Path(homes.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git", "ignore"))


def inherited_rules(directory: Path, users_file: Path) -> str:
    """The ignore rules that reach `directory` from outside it, written as if they stood in it."""
    rules = small_text(users_file).splitlines()
    if root := root_of(directory):
        sources = [(root, shared_git_folder(root) / "info" / "exclude")]
        sources += ((above, above / RULES_FILE) for above in directory.parents[::-1] if above.is_relative_to(root))
        for folder, source in sources:
            way = directory.relative_to(folder).parts
            rules += (moved for rule in small_text(source).splitlines() for moved in _moved_down(rule, way))
    return "\n".join((*rules, *_ALWAYS_IGNORED, ""))


def _moved_down(rule: str, way: Sequence[str]) -> Iterator[str]:
    sign, pattern = ("!", rule[1:]) if rule.startswith("!") else ("", rule)
    body = pattern.rstrip().rstrip("/")
    if not way:
        yield rule
    elif rule.startswith("#") or body in ("", "*", "**"):
        return  # a repository that ignores everything, as for dotfiles, has no say over a project below it
    elif "/" not in body:
        yield rule
    else:
        ending = "/" if pattern.rstrip().endswith("/") else ""
        for rest in _remainders(body.removeprefix("/").split("/"), way):
            if rest not in (["*"], ["**"]):
                yield f"{sign}/{'/'.join(rest)}{ending}"


def _remainders(parts: list[str], way: Sequence[str]) -> Iterator[list[str]]:
    """What is left of a pattern after it has matched the folders of `way`."""
    if parts and not way:
        yield parts
    elif parts and parts[0] == "**":
        yield from _remainders(parts, way[1:])
        yield from _remainders(parts[1:], way)
    elif parts and fnmatchcase(way[0], parts[0]):
        yield from _remainders(parts[1:], way[1:])
