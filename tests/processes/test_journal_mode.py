import sqlite3
import sys
from contextlib import closing

import pytest

from signoff.processes import journal_mode
from signoff.processes.journal_mode import choose_journal

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the table of mounts is Linux's")


@pytest.fixture
def mount(tmp_path, monkeypatch):
    """Adds a line to a table of mounts that stands for the system's."""
    monkeypatch.setattr(journal_mode, "MOUNTS", table := tmp_path / "mounts")
    table.write_text("/dev/sda1 / ext4 rw 0 0\n")

    def add(folder, kind):
        folder.mkdir(parents=True, exist_ok=True)
        point = str(folder).replace(" ", "\\040")
        table.write_text(f"{table.read_text()}server:/home {point} {kind} rw 0 0\n")

    return add


def add_row(folder, seconds=5):
    """Returns the journal mode and the number of rows."""
    with closing(sqlite3.connect(folder / "file", isolation_level=None, timeout=0)) as connection:
        choose_journal(connection, folder, seconds)
        connection.executescript("CREATE TABLE IF NOT EXISTS t (x); INSERT INTO t VALUES (1)")
        return connection.execute("SELECT journal_mode, count(*) FROM pragma_journal_mode, t").fetchone()


@pytest.mark.parametrize("kind", ["nfs", "nfs4", "cifs", "9p", "fuse.sshfs", "lustre", "virtiofs", "yet-to-come"])
def test_only_a_local_disk_gets_wal(tmp_path, mount, kind):
    mount(tmp_path / "my home", kind)
    mount(tmp_path / "my home" / "disk", "xfs")
    (tmp_path / "my home" / "data").mkdir()
    (tmp_path / "link").symlink_to("my home/data")
    (tmp_path / "my home 2").mkdir()
    assert add_row(tmp_path / "link") == ("delete", 1)
    assert add_row(tmp_path / "my home" / "disk") == add_row(tmp_path / "my home 2") == ("wal", 1)


def test_a_file_in_wal_leaves_it_on_a_shared_disk_and_never_returns(tmp_path, mount):
    assert add_row(tmp_path) == ("wal", 1)
    mount(tmp_path, "nfs4")
    assert add_row(tmp_path) == ("delete", 2)
    mount(tmp_path, "ext4")
    assert add_row(tmp_path) == ("delete", 3)


def test_a_shared_file_is_not_written_while_another_process_keeps_it_in_wal(tmp_path, mount):
    add_row(tmp_path)
    mount(tmp_path, "nfs4")
    with closing(sqlite3.connect(tmp_path / "file")) as other:
        other.execute("SELECT * FROM t").fetchall()
        with pytest.raises(sqlite3.OperationalError, match="locked"):
            add_row(tmp_path, seconds=0.05)
    assert add_row(tmp_path) == ("delete", 2)
