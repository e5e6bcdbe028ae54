"""These share one cluster, and run in order. The benchmark counts events, which emulation does not distort."""

import json

from fleet import SNAPSHOT, until

# The timer ticks of two idle seconds, and a tenth of the page faults that touching 64 MiB takes.
BENCHMARK = """python3 -S -c '
import mmap, resource, time
ticks = lambda: sum(int(w) for l in open("/proc/interrupts") if "LOC:" in l for w in l.split() if w.isdigit())
faults = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_minflt
before = ticks(); time.sleep(2); idle = ticks() - before
memory, before = mmap.mmap(-1, 64 << 20, mmap.MAP_PRIVATE), faults()
for place in range(0, 64 << 20, 4096): memory[place] = 1
print(500 + idle + (faults() - before) / 10)'"""
TODAY = {"profile": "none", "kernel_args": ["nohz=off"], "thp": "never", "gate": False}
PANICS = "rdinit=/bin/true"
SEARCH = {
    **TODAY,
    "benchmark_command": BENCHMARK,
    "benchmark_better": "lower",
    "search": {"kernel_args": ["nohz=on", PANICS], "thp": ["always"], "swappiness": [10]},
    "search_runs": 18,
}
STORED = "cd /var/lib/node-tuning; sha256sum history.json generations/*; grub-editenv list | grep -v =$"


def attempts(fleet):
    return json.loads((fleet.scratch / "reports/search/journal.json").read_text())["attempts"]


def test_a_search_gets_past_a_panic_and_a_kill(fleet):
    fleet.play("rollout", **TODAY)
    # The boot that a rollout leaves has a trial's arguments, which no later one has.
    fleet.guests["n1"].reboot()
    fleet.await_idle()
    before = fleet.out("n1", f"{SNAPSHOT}; {STORED}").splitlines()
    preview = fleet.play("search", "--check", **SEARCH)
    print(preview[preview.index("The search has at most") :])
    assert "needs a reboot" in preview
    assert fleet.closed() == {}

    run = fleet.start("search", **SEARCH)
    for number in range(1, 7):
        run.reach(f"[run {number}]")
    until(lambda: "is_measuring" in attempts(fleet)[-1] and "outcome" not in attempts(fleet)[-1])
    run.kill()
    assert fleet.closed() == {"n1": "node-tuning: search for better settings"}
    output = fleet.play("search", **SEARCH)
    assert "An unfinished search goes on" in output
    print(output[output.index("Against today's policy") :])

    assert b"Kernel panic" in fleet.guests["n1"].console.read_bytes()
    assert fleet.out("n1", f"{SNAPSHOT}; {STORED}").splitlines() == before
    assert (fleet.closed(), fleet.failing_checks("n1")) == ({}, {})
    assert fleet.out("head", "srun --chdir=/tmp hostname", as_root=False) == "n1"


def test_it_has_found_the_known_best(fleet):
    result = json.loads((fleet.scratch / "reports/search/result.json").read_text())
    print({name: result[name] for name in ("policy", "gain", "gain_low", "gain_high", "runs", "reboots")})
    assert result["policy"] == {"kernel_args": ["nohz=on"], "thp": "always"}
    assert (0 < result["gain_low"] < result["gain"] < result["gain_high"], result["runs"] <= 18) == (True, True)
    assert {"did not boot", "interrupted", "measured"} == {attempt["outcome"] for attempt in attempts(fleet)}


def test_the_winner_rolls_out(fleet):
    fleet.play("rollout", f"--extra-vars=@{fleet.scratch}/reports/search/policy.yml", **TODAY)
    arguments = fleet.out("n1", "cat /proc/cmdline").split()
    assert ("nohz=on" in arguments, "nohz=off" in arguments) == (True, False)
    assert "[always]" in fleet.out("n1", "cat /sys/kernel/mm/transparent_hugepage/enabled")
    assert (fleet.states(), fleet.closed(), fleet.failing_checks("n1")) == ({"n1": "done"}, {}, {})
