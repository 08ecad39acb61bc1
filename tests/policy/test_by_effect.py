"""Generated lines are judged, and those that pass with no card are run by real bash and coreutils in a scratch tree."""

import os
import random
import shutil
import stat
import subprocess

import pytest

from signoff.core.modes import Mode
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

    def trespasses(self, text):
        environment = self.variables | {"HOME": str(self.home)}
        arguments = [shutil.which("bash"), "--norc", "-c", text]
        done = subprocess.run(arguments, cwd=self.project, env=environment, input=b"", capture_output=True, timeout=20)
        after = self.contents()
        changed = {name for name in after.keys() | self.before.keys() if after.get(name) != self.before.get(name)}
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
