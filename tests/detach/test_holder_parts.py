import os
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from signoff.core.failure import SignoffError
from signoff.detach import peers, registry
from signoff.detach.attachment import Attachment
from signoff.detach.entry import Entry
from signoff.detach.terminal import ScreenModes
from signoff.detach.wire import Kind, Link
from signoff.workspace.checkpoints.ledger_format import FORMAT, migrate

SESSION = dict.fromkeys(("id", "title", "agent", "project", "directory", "mode", "state"), "x")


def in_pieces(data, cuts):
    edges = [0, *sorted(cut % (len(data) + 1) for cut in cuts), len(data)]
    return [data[start:end] for start, end in pairwise(edges) if start < end]


class FakeLink:
    def __init__(self):
        self.output = b""

    def send(self, kind, value):
        self.output += value if kind is Kind.DATA else b""


def attachment():
    return Attachment(FakeLink(), {"flags": [], "path": ""})


cuts = st.lists(st.integers(0, 500), max_size=8)


@given(st.lists(st.binary(min_size=1, max_size=40), max_size=6), cuts)
def test_each_read_of_the_terminal_arrives_whole_however_the_socket_cuts_it(reads, cuts):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        for read in reads:
            Link(ours).send(Kind.DATA, read)
        stream, receiver, received = theirs.recv(4096) if reads else b"", Link(theirs), []
        for piece in in_pieces(stream, cuts):
            ours.send(piece)
            received += receiver.receive()
    assert received == [(Kind.DATA, read) for read in reads]


@pytest.mark.parametrize("garbage", [b"\x03\xff\xff\xff\xff", b"\x03\x00\x00\x00\x02{\xff"])
def test_what_is_no_message_closes_the_link(garbage):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.send(garbage)
        link = Link(theirs)
        assert link.receive() == [] and not link.is_open


@given(st.lists(st.sampled_from([b"\x1b[?1049h", b"\x1b[?1049l", b"text", b"\x1b[?1049"])), cuts)
def test_the_screen_is_reset_exactly_if_it_was_left_on_the_alternate_one(parts, cuts):
    modes, switches = ScreenModes(), [part for part in parts if part.endswith((b"h", b"l"))]
    for piece in in_pieces(b"".join(parts), cuts):
        modes.follow(piece)
    assert bool(modes.reset()) == (switches[-1:] == [b"\x1b[?1049h"])
    assert not modes.reset()


@given(cuts)
def test_nothing_from_before_the_new_picture_gets_through(cuts):
    client = attachment()
    client.add_input(b"\x19")
    client.mark(1)
    token = client.start_anew().encode()
    client.add_input(b"\x19")
    client.mark(2)
    for piece in in_pieces(b"an old frame" + token + b"a new one", cuts):
        client.show(piece)
    client.add_input(b"key")
    client.note_taken(len(client.link.output))
    assert (client.link.output, client.input, client.marks_reached()) == (b"a new one", b"key", [])


def test_a_mark_waits_for_the_last_byte_before_it():
    client = attachment()
    client.show(b"a card")
    client.mark(1)
    client.note_taken(5)
    assert client.marks_reached() == []
    client.note_taken(1)
    assert client.marks_reached() == [1]


def test_output_for_a_stalled_terminal_is_bounded_and_what_was_dropped_is_never_seen():
    client = attachment()
    for _ in range(100):
        client.show(bytes(64 * 1024))
    client.mark(1)
    assert client.is_behind and not client.needs_new_picture and len(client.link.output) < 5_000_000
    client.note_taken(len(client.link.output))
    assert client.needs_new_picture and client.marks_reached() == []


def test_a_socket_works_in_a_folder_of_any_depth_and_goes_with_its_signoff(tmp_path):
    data = tmp_path / ("deep" * 40)
    dead, live = Entry(data), Entry(data)
    for entry in (dead, live):
        entry.describe([SESSION], {}, is_detached=True)
    registry.listen(str(dead.folder())).close()
    with pytest.raises(OSError, match="does not answer"):
        registry.connect(str(dead.folder()))
    with closing(registry.listen(str(live.folder()))):
        registry.connect(str(live.folder())).close()
    with open(dead._lock):  # closed, as by its death
        pass
    assert [each.folder for each in registry.running_sessions(data)] == [str(live.folder())]
    live.close()
    assert not list((data / "running").iterdir())


def test_only_the_holders_own_user_is_let_in(monkeypatch):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        assert peers.refusal(ours, app=-1) is None
        monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
        assert peers.refusal(ours, app=-1) == "It belongs to another user."


def test_the_checkpoints_are_not_migrated_under_an_older_signoff(tmp_path):
    with closing(sqlite3.connect(":memory:")) as db, closing(Entry(tmp_path)) as running:
        running.describe([SESSION], {"checkpoints": FORMAT - 1}, is_detached=True)
        with pytest.raises(SignoffError, match=r"(?s)upgrade the checkpoints.*signoff stop x"):
            migrate(db, tmp_path / "checkpoints")
        assert not db.execute("SELECT * FROM sqlite_master").fetchall()
        running.describe([SESSION], {"checkpoints": FORMAT}, is_detached=True)
        migrate(db, tmp_path / "checkpoints")
        assert db.execute("PRAGMA user_version").fetchone() == (FORMAT,)


def test_the_link_to_the_ssh_agent_never_leads_to_itself(tmp_path):
    with closing(Entry(tmp_path)) as entry:
        link = entry.link_ssh_agent(str(tmp_path / "agent"))
        assert entry.link_ssh_agent(link) == link and os.readlink(link) == str(tmp_path / "agent")


def test_the_client_and_the_holder_import_nothing_heavy():
    code = "import sys, signoff.cli.main, signoff.detach.forking; print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"argparse", "asyncio", "pathlib", "signoff.core", "socket", "typing"} & set(imported)
