import subprocess

import pytest

from signoff.processes.process_group import ProcessGroup


@pytest.mark.parametrize("end", [ProcessGroup.cancel, ProcessGroup.release])
def test_a_member_that_takes_no_sigterm_ends_too(end):
    group = ProcessGroup()
    with group.joined() as group_id:
        command = ["/bin/sh", "-c", "trap '' TERM; echo ready; exec sleep 600"]
        member = subprocess.Popen(command, stdout=subprocess.PIPE, process_group=group_id)
    with member:
        try:
            assert member.stdout.readline() == b"ready\n"
            end(group)
            assert member.wait(60) == -9
        finally:
            member.kill()
            group.release()
