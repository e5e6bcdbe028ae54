"""Real processes, which must all be gone afterwards."""

import time

import pytest

from plugins.module_utils.host.tree import Host
from plugins.module_utils.operations.probes.launcher import Launcher, Limit
from plugins.module_utils.operations.probes.results import Stopped

MINUTE = Limit(60, "a minute")


@pytest.fixture
def launcher(tmp_path):
    return Launcher(Host(str(tmp_path)))


def is_gone(pid):
    for _ in range(200):
        state = (Host().read(f"/proc/{pid}/stat") or "").rpartition(") ")[2][:1]
        if state in ("", "Z"):
            return True
        time.sleep(0.05)
    return False


def test_output_and_status_come_back_and_the_probe_is_the_oom_killers_first_choice(launcher):
    output = launcher.run(["sh", "-c", r"cat /proc/self/oom_score_adj; printf '\377' >&2; exit 4"], MINUTE)
    assert output == (4, "1000\n", "\ufffd")


def test_a_timeout_ends_the_children_too(launcher, tmp_path):
    pid_file = tmp_path / "pid"

    def await_the_child(_pid, runs_after):
        while runs_after(0.05) and not (pid_file.exists() and pid_file.read_text()):
            pass

    with pytest.raises(Stopped, match="it ran past the limit") as caught:
        launcher.run(["sh", "-c", f"sleep 600 & echo $! > {pid_file}; wait"], Limit(0.1, "the limit"), await_the_child)
    assert caught.value.status == "timeout"
    assert is_gone(int(pid_file.read_text()))


def test_a_forgotten_child_neither_holds_up_the_run_nor_outlives_it(launcher):
    assert is_gone(int(launcher.run(["sh", "-c", "sleep 600 & echo $!"], MINUTE).text))


def test_a_child_in_a_session_of_its_own_goes_too(launcher):
    command = "echo $(setsid --fork sh -c 'echo $$; exec sleep 600 > /dev/null')"
    assert is_gone(int(launcher.run(["sh", "-c", command], MINUTE, site_variables={}).text))
