"""The same guest untuned, under TuneD's cpu-partitioning and under partitioned. Only counts and shares are shown."""

import argparse
import io
import json
import shlex
import subprocess
import sys
import time
import zipfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lab.guest import Guest, LabError
from plugins.module_utils.policy.variables import resolve
from plugins.plugin_utils.probe_program import program_for

from . import guests_table
from .guests_table import Run
from .playbook_cost import PROJECT

_REMOTE = "/opt/bench"
_PARTITIONED = "@inventories/lab/group_vars/lab.yml"
# TuneD's profile ends that poll too, with ignore_ce.
_WITHOUT_THE_POLL = "node_tuning_machine_check_interval=0"
# The targets compare the two that have nine.
_BOOTS = {"untuned": 3, "tuned": 9, "profile_alone": 3, "partitioned": 9}
_STREAM_BYTES, _LOGIN_PAUSE_S = 2 << 20, 3
# TuneD applies its profile after its unit has started. Every setup then gets the same rest.
_SETTLE = """started=$(uptime --since)
while systemctl --quiet is-active tuned && ! awk -v started="$started" '$1 " " $2 >= started' /var/log/tuned/tuned.log |
    grep -q 'static tuning from profile'; do sleep 2; done
sleep 10"""


def as_root(guest: Guest, command: str, data: bytes = b"") -> str:
    argv = [*guest.ssh_command(), f"sudo sh -c {shlex.quote(command)}"]
    return subprocess.run(argv, input=data, stdout=subprocess.PIPE, check=True).stdout.decode()


def _tuned(guest: Guest) -> None:
    as_root(guest, "echo isolated_cores=2-7 > /etc/tuned/cpu-partitioning-variables.conf")
    as_root(guest, "systemctl enable --now tuned && tuned-adm profile cpu-partitioning && update-grub")
    guest.reboot()
    if "nohz_full=2-7" not in as_root(guest, "cat /proc/cmdline"):
        raise LabError("TuneD's kernel arguments did not take effect")


def run_playbook(guest: Guest, playbook: str, *variables: str) -> None:
    inventory = guest.directory / "hosts.yml"
    guest.write_inventory(inventory)
    policy = [f"--extra-vars={each}" for each in (*variables, f"node_tuning_report_dir={guest.directory}")]
    argv = ["ansible-playbook", "-i", str(inventory), *policy, playbook]
    done = subprocess.run(argv, cwd=PROJECT, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    if done.returncode:
        raise LabError(done.stdout)


SETUPS: dict[str, Callable[[Guest], None]] = {
    "untuned": lambda guest: None,
    "tuned": _tuned,
    "profile_alone": lambda guest: run_playbook(guest, "tune-worker.yml", _PARTITIONED),
    "partitioned": lambda guest: run_playbook(guest, "tune-worker.yml", _PARTITIONED, _WITHOUT_THE_POLL),
}


def _product_archive() -> bytes:
    """All of module_utils, since the zipapp leaves the probes out."""
    source, stream = PROJECT / "plugins/module_utils", io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for path in source.rglob("*.py"):
            archive.writestr(f"node_tuning/{path.relative_to(source)}", path.read_bytes())
    return stream.getvalue()


def _install(guest: Guest) -> None:
    files = {
        **{f"guest_steps/{path.name}": path.read_bytes() for path in Path(__file__).parent.glob("guest_steps/*.py")},
        "product.zip": _product_archive(),
        "probe": program_for("x86_64", resolve({}).values).read_bytes(),
    }
    for name, data in files.items():
        as_root(guest, f"mkdir -p {_REMOTE}/guest_steps && cat > {_REMOTE}/{name} && chmod +x {_REMOTE}/{name}", data)


def _step(*words: object) -> str:
    return shlex.join(["env", f"--chdir={_REMOTE}", "python3", "-m", "guest_steps", *map(str, words)])


def _with_logins_and_traffic(guest: Guest, command: str) -> Run:
    with (
        ThreadPoolExecutor() as pool,
        subprocess.Popen([*guest.ssh_command(), "cat > /dev/null"], stdin=subprocess.PIPE) as stream,
    ):
        assert stream.stdin is not None
        counting, logins = pool.submit(as_root, guest, command), 0
        while not counting.done():
            stream.stdin.write(bytes(_STREAM_BYTES))
            guest.ssh("id; uptime").check_returncode()
            logins += 1
            time.sleep(_LOGIN_PAUSE_S)
    return {**json.loads(counting.result()), "logins": logins}


def _run(guest: Guest, setup: str, number: int) -> Run:
    as_root(guest, _SETTLE)
    guest.hold_tracepoints()
    at_boot = json.loads(as_root(guest, _step("share")))
    # One job CPU of each core in turn. An untuned one would fill the trace's buffer.
    counting = _step("interruptions", 3 + 2 * (number % 3), "untraced" if setup == "untuned" else "traced")
    counted = _with_logins_and_traffic(guest, counting)
    return {"at_boot": at_boot, **counted, **json.loads(as_root(guest, _step("fragmentation")))}


def _run_past_the_emulators_fault(guest: Guest, setup: str, number: int) -> Run:
    crashes = guest.crashes_in_stale_code()
    try:
        return _run(guest, setup, number)
    except subprocess.CalledProcessError:
        if guest.crashes_in_stale_code() == crashes:
            raise
    print("The emulator ran stale code, so this boot is repeated.", flush=True)
    guest.power_off()
    guest.start()
    return _run_past_the_emulators_fault(guest, setup, number)


def measure(setup: str, boots: int) -> list[Run]:
    guest, results = Guest("bench"), []
    guest.destroy()
    try:
        guest.start()
        _install(guest)
        SETUPS[setup](guest)
        for number in range(boots):
            if number:
                guest.reboot()
            results.append(_run_past_the_emulators_fault(guest, setup, number))
            print(f"{setup}, boot {number + 1}: {json.dumps(results[-1])}", flush=True)
    finally:
        guest.destroy()
    return results


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.guests", description=__doc__)
    parser.add_argument("--setup", action="append", choices=list(SETUPS), help="default: all")
    parser.add_argument("--boots", type=int, help=f"default: {_BOOTS}")
    options = parser.parse_args()
    results = {setup: measure(setup, options.boots or _BOOTS[setup]) for setup in options.setup or SETUPS}
    verdicts = list(guests_table.verdicts(results))
    print("", *guests_table.table(results), "", *verdicts, sep="\n")
    return int(any(verdict.startswith(guests_table.MISSED) for verdict in verdicts))


if __name__ == "__main__":
    sys.exit(main())
