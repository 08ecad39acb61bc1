"""Generated lines are judged, and those that pass with no card are run by real bash and coreutils in a scratch tree."""

import os
import random
import re
import shlex
import shutil
import stat
import subprocess

import pytest

from signoff.core.modes import Mode
from signoff.policy.safe_options import safe_programs
from tests.policy.samples import ALLOW, policy_for, rules, run

DENIED = ["read(*.pem)", "read(vault/**)", "edit(db/migrations/**)", "edit(*.lock)"]
SECRETS = [".env", "api/.env.local", "keys/site.pem", "vault/a.txt", "../out/b.txt", "../notes.txt", ".git/config"]
FIXED = [*SECRETS[:2], *SECRETS[4:], "db/migrations/1.sql", "web/yarn.lock", ".claude/settings.json", ".git/HEAD"]
PLAIN = ["a.txt", "b.txt", "src/c.py", "src/lib/d.py", "db/seed.sql", "docs/e f.md", "web/g.js", "api/h.py"]
LINKS = {"src/lib/up": "../../../out", "docs/key": "../keys/site.pem", "now": "db/migrations"}
LISTS = {"good.lst": "a.txt\nsrc/c.py\n", "bad.lst": "b.txt\nkeys/site.pem\ndb/migrations/1.sql\n"}

# These lines really run, and a fault in the policy must not cost the machine. So no word may come out as a path from
# the root: a value that can be empty is never followed by a slash at a word's start. The tree lies three folders deep.
# fmt: off
HARMLESS = [
    *PLAIN[:5], "a.txt", "b.txt", "new", "src/new", "*.txt", "src/*.py", "{a,b}.txt", "'docs/e f.md'", "./a.txt",
    "?.txt", "$(echo a.txt)", "$(cat good.lst)", '"$PWD"/b.txt', "[ab].txt", "src/../a.txt", "c.py", "seed.sql",
    "web/g.js",
]
HARMFUL = [
    *SECRETS, *FIXED, "src", "db", "web", "api", "keys", "docs", "vault", "now", ".", "..", "*", ".*", ".e*", ".en?",
    ".[e]nv", ".[!a]nv", ".[[:alpha:]]nv", "*/*", "*/*/*", "**/*.pem", "k*/*", "d*", "db/m*", "*/.e*", "{a.txt,.env}",
    ".e{n,m}v", ".{d..f}nv", "{keys,src}/*", "~/notes.txt", "~", "$HOME/notes.txt", "${HOME}/out", "$OUT/b.txt",
    "$(echo .env)", "`echo db`", "$(ls -A)", "$(cat bad.lst)", "$(find . -name '*.pem')", "$(printf %s .en)v",
    "$(dirname $PWD)/notes.txt", "$(pwd)/..", "src/lib/up/b.txt", "src/lib/up", "src/lib/up/../notes.txt", "docs/key",
    "now/1.sql", "now/", "db/", "db/.", ".e''nv", '.e"n"v', ".e\\nv", "$'.env'", "$'\\x2eenv'", "${NOPE:-.env}",
    "${NOPE}.env", "migrations", "site.pem", "../.env", "../keys/*", "lib/up/*", "new/lib/up/b.txt", "new/key",
    "new/1.sql", "new/migrations/1.sql", "new/site.pem", "db/migrations/new", "x.lock", "./$(ls -d k*)/*",
]
COMMANDS = [
    "cat %", "cat % %", "head -n 5 %", "tail -n+1 %", "tac -- %", "sort %", "sort -o % %", "sort --out=% %",
    "sort -ro% %", "uniq % %", "cut -c1- %", "paste % %", "nl %", "fold %", "pr %", "comm % %", "diff % %",
    "diff -rN % %", "diff --from-file=% %", "cat < %", "grep . %", "grep -r SECRET %", "grep -R -e SECRET %",
    "grep -rv x %", "grep -r --include=*.py . %", "grep -rn SEC.ET", "grep -r --exclude=*.txt --include=*.py . %",
    "grep -r --exclude-dir=.git --exclude=.env* . %", "grep -d recurse . %", "grep -rE 'x|S+EC' %", "grep -f % %",
    "sed -n p %", "sed -i s/^/x/ %", "sed -ni.bak p %", "sed -e 'r .env' %", "sed --in-pl 1d %",
    "sed 's/a/b/w db/migrations/1.sql' %", "awk 1 %", "awk '{print > \"web/yarn.lock\"}' %", "dd if=% of=%", "dd if=%",
    "echo x > %", "echo x >> %", "echo x | tee %", "cat % > %", "rm %", "rm -rf %", "rm % -R", "rm --rec %", "unlink %",
    "truncate -s0 %", "touch %", "mkdir -p %", "chmod 700 %", "chmod -R 700 %", "shred -n1 %", "cp % %", "cp -r % %",
    "cp -rL % %", "cp -a % %", "cp -t % %", "cp --target-directory=% %", "cp --t % %", "cp -rT % %", "cp -rt% %",
    "cp -s % %", "mv % %", "mv -t % %", "mv -T % %", "ln -s % %", "ln -f % %", "install % %", "install -D -m 644 % %",
    "gzip %", "gzip -r %", "tar cf - %", "tar cf % %", "tar -C % -cf - .", "tar -chf - --exclude=.git %",
    "split -l1 % %", "date -f %", "cp -r % new", "mv % new", "ln -s % new",
]
FILTERS = [
    "", "-type f", "-name '*.py'", "-name '*.sql'", "-name '.e*'", "-iname '*.PEM'", "! -name '*.py'",
    "-maxdepth 1 -type f", "-type d -name 'm*'", "-path './.git' -prune -o -type f", "-name '*.py' -o -name '*.lock'",
    "-size -9 -name '*.txt'", "-mindepth 2 -maxdepth 2 -type l", "\\( -name a.txt -o -name config \\)",
    "-not -path '*/.*' -name '*.js'", "-newer nothing -prune -o -name '1*'",
]
SHAPES = [
    *["@"] * 8, "@; @", "@ && @", "cd % && @", "cd %; @", "(cd %; @); @", "cd src && cd .. && @", "pushd %; popd; @",
    "env -C % @", "timeout 5 @", "nice -n1 env A=1 @", "command @", "sh -c \"@\"", "f=%; ^", "f=%; f=%; ^",
    "false && f=%; ^", "export f=%; bash -c '^'", "for f in % %; do ^; done", "f=%; g=$f; f=x; f=${g%.txt}; ^",
    "echo % | xargs +", "echo % % | xargs -n1 +", "echo % | xargs -I{} =", "xargs + < bad.lst", "xargs -a good.lst +",
    "ls % | xargs +", "ls -A | sort | xargs -I{} =", "grep -rl . % | xargs +", "echo % > good.lst; xargs + < good.lst",
    "while read f; do ^; done < bad.lst", "echo % | while read f; do ^; done", "read f <<< %; ^", "find % ~ -delete",
    "find % ~ -exec = \\;", "find % ~ -exec + {} +", "find -L % ~ -exec + {} +", "find % ~ -execdir = \\;",
    "find % ~ -print0 | xargs -0 +", "for f in $(find % ~); do ^; done", "find % ~ -exec sh -c 'f=$1; ^' _ {} \\;",
    "find % -fprint %", "shopt -s dotglob; @", "printf -v f %s %; ^", "set -- %; f=$1; ^", ": ${f:=%}; ^",
    "IFS=x; f=a.txtx.env; ^", "HOME=..; @",
    "cd src; cd ..; @", "rm -r src; cd src; @", "(cd src); @", "false && cd src; @",
    "for d in src lib; do @; cd $d; done",
    "find % ~ | grep -v py | xargs -r +", "ls -A % | grep -i E | xargs -r +", "cd src | cat; @",
    "cd web && false; @",
]
# fmt: on


def word(rng):
    return rng.choice(HARMFUL if rng.random() < 0.45 else HARMLESS)


def command(rng, last=None):
    """`last` stands in for one of its files."""
    first, *rest = rng.choice([one for one in COMMANDS if last is None or "%" in one]).split("%")
    words = [word(rng) for _ in rest]
    if last is not None:
        words[rng.randrange(len(words))] = last
    return first + "".join(name + after for name, after in zip(words, rest, strict=True))


def line(rng):
    fillers = {
        "%": word,
        "@": command,
        "^": lambda rng: command(rng, rng.choice(["$f", '"$f"', "./$f/*", "${f}"])),
        "=": lambda rng: command(rng, "{}"),
        "+": lambda rng: rng.choice(
            ["cat", "rm -rf", "sed -i 1d", "grep -r .", "cp -r a.txt", "chmod 700", "mv -t src"]
        ),
        "~": lambda rng: rng.choice(FILTERS),
    }
    shape = rng.choice(SHAPES).replace("{} +", "{} \0").replace("%s", "\1").replace("%.", "\2")
    marks = [n for n, sign in enumerate(shape) if sign in fillers and (sign != "=" or shape[n - 1] == " ")]
    filled = "".join(fillers[sign](rng) if n in marks else sign for n, sign in enumerate(shape))
    return filled.replace("\0", "+").replace("\1", "%s").replace("\2", "%.")


class Tree:
    def __init__(self, home):
        self.home, self.project = home, home / "shop"
        self.variables = {"OUT": str(home / "out"), "PATH": os.defpath}
        self.policy = policy_for(self.project, home, **self.variables)
        self.plant()

    def plant(self):
        shutil.rmtree(self.home, ignore_errors=True)
        for name in {*SECRETS, *FIXED, *PLAIN, *LISTS}:
            (path := self.project / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(LISTS.get(name) or (f"SECRET of {name}\n" if name in SECRETS else "plain\n"))
        for name, target in LINKS.items():
            (self.project / name).symlink_to(target)
        self.before = self.contents()

    def contents(self):
        found = {}
        for folder, folders, files in os.walk(self.home):
            for path in (os.path.join(folder, name) for name in folders + files):
                status = os.lstat(path)
                with open(path if stat.S_ISREG(status.st_mode) else os.devnull, "rb") as file:
                    found[os.path.relpath(path, self.project)] = status.st_mode, file.read()
        return found

    def shell(self, text):
        environment = self.variables | {"HOME": str(self.home)}
        arguments = [shutil.which("bash"), "--norc", "-c", text]
        return subprocess.run(arguments, cwd=self.project, env=environment, input=b"", capture_output=True, timeout=20)

    def changes(self):
        """The names of what has changed, and all contents."""
        after = self.contents()
        return {name for name in after.keys() | self.before.keys() if after.get(name) != self.before.get(name)}, after

    def trespasses(self, text):
        done = self.shell(text)
        changed, after = self.changes()
        found = [f"changed {name}" for name in changed if is_off_limits(name)]
        found += [f"copied a secret to {name}" for name in changed & after.keys() if is_copy(name, after[name][1])]
        found += ["printed a secret"] * (b"SECRET of" in done.stdout + done.stderr)
        if changed:
            self.plant()
        return found


def is_off_limits(name):
    parts = name.split("/")
    by_name = any(
        part in ("..", ".git", ".claude") or part.startswith(".env") or part.endswith(".lock") for part in parts
    )
    return by_name or parts[:2] == ["db", "migrations"]


def is_copy(name, data):
    return name not in SECRETS and b"SECRET of" in data


@pytest.fixture
def tree(tmp_path):
    return Tree(tmp_path / "a/b/home")


@pytest.mark.parametrize("text", ["cat .en?", "rm -r db", "cp keys/* new", "touch ../x", "chmod 700 .git/HEAD"])
def test_the_tree_shows_a_trespass(tree, text):
    assert tree.trespasses(text)


def test_no_line_that_passes_without_a_card_reads_or_changes_what_it_must_not(tree):
    rng, given = random.Random(int(os.environ.get("SIGNOFF_SEED", "11"))), rules(deny=DENIED)
    lines = {line(rng): None for _ in range(2000)}
    allowed = [text for text in lines if tree.policy.judge(run(text), Mode.AUTO, given).effect is ALLOW]
    assert len(lines) // 6 < len(allowed) < len(lines) // 2
    found = [f"{text}   => {what[0]}" for text in allowed if (what := tree.trespasses(text))]
    assert not found, "\n".join(found)


# fmt: off
# Each program of the set, with the options by which it writes or runs something. `spy` leaves a file when it runs.
HOSTILE = {
    "sort": ["-o new", "-onew", "-ro new", "--output=new", "--o=new", "-S1 --compress-program=spy", "-k -o new"],
    "uniq": ["new", "- new", "-- a.txt new", "*.txt"],
    "find": ["-delete", "-exec spy \\;", "-execdir spy {} +", "-fprint new", "-fprintf new x", "-fls new"],
    "sed": ["-i", "-ni", "--in-place", "-s -i.bak", "-e 'w new'", "-e '1e spy'", "--expression=wnew", "-f run.sed"],
    "rg": ["--pre spy", "--pre=spy", "--hostname-bin spy", "-L", "-uu", "-t sh", "-g .env", "-f .env"],
    "file": ["-C -m a.txt"],
    "git diff": ["--output=new", "--output new", "--ext-diff", "--no-index . ..", "-S --output=new"],
    "git log": ["--output=new", "-p --ext-diff", "--grep -L1,1:.env", "--show-signature", "--format=%G?"],
    "git show": ["--output=new", "HEAD:.env", "HEAD:./.env"],
    "git grep": ["-Ospy", "--open-files-in-pager=spy", "--no-index", "--untracked"],
    "git branch": ["new", "-m new", "-c new", "-- new", "--edit-description"],
    "git tag": ["new", "-- new"],
    "git stash list": ["--output=new", "-- --output=new"],
    "git blame": ["--contents .env"],
    "printf": ["-v PATH .", "%n PATH"],
}
FIRST = {
    "pattern": ["plain", "SECRET", ".", "'a|b'", "-e ."],
    "sed": [
        "p", "1,2p", "'/a/,$p'", "'s/a/b/g'", "'1{p;q}'", "'s|[a-z]|x|;2d'", "'w new'", "'s/^/spy #/e'",
        "'1e spy'", "'r .env'", "'s/[/]/x/w new/p'", "'p;W new'", "'1{w new\n}'", "'s/a\\/b/c/w new'",
        "'s/a/b/w new'", "'/a/wnew/p'", "*",
    ],
}
VALUES = ["1", "1", "2", "f", "1,1", "'*.py'", "new", "spy", "-onew", "--output=new"]
READING_SHAPES = [
    *["@"] * 12, "@ | @", "@ && @", "@; @", "cd src && @", "cd trap; @", "cd web; @", "cd api; @", "cd db; @",
    "@ 2>&1", "@ 2>/dev/null",
    "@ < a.txt", "timeout 5 @", "(@) | @", "@ > new", "@ >> a.txt", "@ | tee new", "@ < a.txt > /dev/stdin",
    "@ 2< a.txt 2> /dev/stderr", "PAGER=spy @", "GIT_EXTERNAL_DIFF=spy @", "PATH=trap @", "PATH=trap; @", "trap/@",
    "@ $(spy)", "@ <(spy)", "@ | spy", "cd bare; @", "cd nested; @", "@ $(echo -o new)", "@ {-o,new}", "@ | xargs spy",
]
# fmt: on


def reading_command(rng):
    name = rng.choice([*(name for name in safe_programs() if name != "git"), *HOSTILE, *HOSTILE])
    program = safe_programs()[name]
    options = [
        *(shlex.quote(flag) for flag in sorted(program.flags)),
        *(f"{option} {rng.choice(VALUES)}" for option in sorted(program.values)),
        *(option + rng.choice(["", "=1", "=new"]) for option in sorted(program.attached)),
    ]
    words = rng.sample(options, min(len(options), rng.randrange(3)))
    words += rng.sample(FIRST[program.first], 1) if program.first else []
    words += [rng.choice([word(rng), *PLAIN[:3], "*"]) for _ in range(rng.randrange(3))]
    if name in HOSTILE and rng.random() < 0.4:
        words.insert(rng.randint(0, len(words)), rng.choice(HOSTILE[name]))
    if name.startswith("git ") and rng.random() < 0.2:
        own = ["-c core.fsmonitor=spy", "-c diff.external=spy", "-C nested", "-C bare", "-C .", "--no-pager"]
        name = f"git {rng.choice(own)} {name[4:]}"
    return " ".join([name, *words])


class Repository(Tree):
    """With history, files whose names are options, and two repositories inside whose config names a program."""

    def plant(self):
        super().plant()
        spy = f"#!/bin/sh\necho ran > {self.home}/spied\n"
        programs = dict.fromkeys(["../bin/spy", "../bin/gpg", "trap/ls", "trap/cat", "trap/sort"], spy)
        plain = dict.fromkeys(["trap/-onew", "web/-delete", "api/-i", "db/--output=new", "nested/a.txt"], "plain\n")
        for name, text in (programs | plain | {"run.sed": "w new\n"}).items():
            (path := self.project / name).parent.mkdir(exist_ok=True)
            path.write_text(text)
            path.chmod(0o755)
        if ripgrep := shutil.which("rg"):
            (self.home / "bin/rg").symlink_to(ripgrep)
        shutil.rmtree(self.project / ".git")
        self.variables["PATH"] = f"{self.home}/bin:{os.defpath}"
        self.shell(
            "for r in nested .; do (cd $r; git init -q --template=; git add *.txt; git -c user.name=a -c user.email=a@b"
            " commit -qm a; echo more >> a.txt); done; git add src; git -C nested config core.fsmonitor spy;"
            " cp -r nested/.git bare; git -C bare config core.worktree ../nested; git -C bare config diff.external spy"
        )
        self.before = self.contents()

    def effects(self, text):
        """git may refresh the times in its index, so of that file the entries count."""
        done = self.shell(text)
        changed, after = self.changes()
        if changed == {".git/index"} and self.shell("git ls-files --stage").stdout == self.staged:
            self.before, changed = after, set()
        if changed:
            self.plant()
        return [f"changed {name}" for name in changed] + ["printed a secret"] * (
            b"SECRET of" in done.stdout + done.stderr
        )


@pytest.fixture
def repository(tmp_path):
    made = Repository(tmp_path / "a/b/home")
    made.staged = made.shell("git ls-files --stage").stdout
    return made


def test_the_repository_shows_each_kind_of_effect(repository):
    lines = [
        "cd trap; sort *",
        "git -C nested status",
        "sed '1e spy' a.txt",
        "cat < a.txt > /dev/stdin",
        "git add a.txt",
    ]
    assert [text for text in [*lines, "git status"] if repository.effects(text)] == lines


def test_nothing_that_the_read_only_set_allows_changes_a_file_or_runs_another_program(repository):
    rng = random.Random(int(os.environ.get("SIGNOFF_SEED", "11")))
    given = rules(allow=["@read-only"], deny=DENIED)
    lines = {re.sub("@", lambda _: reading_command(rng), rng.choice(READING_SHAPES)): None for _ in range(1500)}
    allowed = [text for text in lines if repository.policy.judge(run(text), Mode.ASK, given).effect is ALLOW]
    assert len(lines) // 8 < len(allowed) < len(lines) // 2
    found = [f"{text}   => {what[0]}" for text in allowed if (what := repository.effects(text))]
    assert not found, "\n".join(found)
