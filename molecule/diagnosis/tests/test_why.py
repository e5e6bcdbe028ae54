"""These share one guest, and run in order. The counts that they compare with are the kernel's own."""

import contextlib
import json
import re
import subprocess
import threading
from pathlib import Path

import pytest
from worker import DEMO_POLICY

QUIET = {**DEMO_POLICY, "machine_check_interval": 0, "nmi_watchdog": False, "rcu_patience_ms": 1000}
PLANT = "python3 /root/plants.py"
# The first is a part of CAL, and the others are no interrupts.
NOT_OF_THEIR_OWN = ("TLB", "MCP", "preemptions")
# Setting up a trace leaves a little work behind.
MOST_WHEN_QUIET = 12
TRACING = "/sys/kernel/tracing"
TRACING_STATE = f"cd {TRACING}; ls instances; cat set_event tracing_on current_tracer trace_clock trace_options trace"


@pytest.fixture
def node(worker):
    yield worker
    worker.out("systemctl stop 'planted*' 'job*.service'")


def start(node, unit, command, *options):
    node.out(f"systemd-run --quiet --collect --unit={unit} {' '.join(options)} {command}")


def start_job(node, cpu, *options):
    start(node, "job", f"taskset -c {cpu} sh -c 'while :; do :; done'", "--slice=jobs.slice", *options)


def diagnose(node, cpu):
    """Prints the figures, and checks the count of interrupts."""
    job = node.out("systemctl show --property=MainPID --value job")
    found = json.loads(node.out(f"{PLANT} counted {cpu} {'self' if job == '0' else job}"))
    diagnosis, kernel = found["diagnosis"], found["kernel"]
    totals = next(each for each in diagnosis["per_cpu"] if each["cpu"] == cpu)
    kernel["all"] = sum(count for name, count in kernel.items() if name not in NOT_OF_THEIR_OWN)
    ranked = [(each["name"], each["cpus"], each["count"], each["stolen_us"]) for each in diagnosis["causes"]]
    print(f"\nCPU {cpu}: {ranked}; traced {totals['interrupts']} interrupts and {totals['switches']} switches")
    print("the kernel counted", {name: count for name, count in kernel.items() if count})
    assert diagnosis["events"]["lost"] == 0
    return diagnosis, totals, kernel


def named_first(node, cpu, kind, name, counter):
    diagnosis, totals, kernel = diagnose(node, cpu)
    first = diagnosis["causes"][0]
    assert (diagnosis["mode"], first["kind"], first["cpus"]) == ("watched", kind, [cpu])
    assert re.fullmatch(name, first["name"])
    assert kernel[counter] > 100
    if kind == "workqueue":
        # The worker may come a second time, to say that the item is done.
        assert kernel[counter] * 0.45 < first["count"] <= kernel[counter]
    else:
        assert first["count"] == pytest.approx(kernel[counter], rel=0.05)
    if counter == "preemptions":
        assert totals["switches"] == pytest.approx(2 * kernel[counter], rel=0.05)
    assert totals["interrupts"] == pytest.approx(kernel["all"], rel=0.05)
    return first


def assert_watched_without(diagnosis, cause):
    assert diagnosis["mode"] == "watched", "the job has ended"
    assert cause["name"] not in [each["name"] for each in diagnosis["causes"]]


def assert_gone(node, cpu, cause):
    diagnosis, _totals, kernel = diagnose(node, cpu)
    assert_watched_without(diagnosis, cause)
    assert kernel["all"] + kernel["preemptions"] <= MOST_WHEN_QUIET


@contextlib.contextmanager
def network_traffic(node):
    def send():
        while not ended.wait(0.02):
            ssh.stdin.write(bytes(1 << 13))

    ended = threading.Event()
    with subprocess.Popen([*node.guest.ssh_command(), "cat > /dev/null"], stdin=subprocess.PIPE, bufsize=0) as ssh:
        sender = threading.Thread(target=send)
        sender.start()
        try:
            yield
        finally:
            ended.set()
            sender.join()


def test_the_settings_for_a_quiet_node_reach_the_kernel(worker):
    worker.play(**QUIET)
    worker.assert_partitioned()
    files = "/sys/devices/system/machinecheck/machinecheck7/check_interval /sys/module/rcutree/parameters/*patience*"
    assert worker.out(f"cat {files}").split() == ["0", "1000"]
    plants = Path(__file__).parent.with_name("plants.py").read_text()
    worker.guest.ssh("sudo tee /root/plants.py", plants).check_returncode()
    worker.guest.hold_tracepoints()


def test_a_quiet_node_gets_no_invented_cause(node):
    diagnosis, _totals, kernel = diagnose(node, 3)
    assert (diagnosis["mode"], diagnosis["cpus"]) == ("probed", [2, 3, 4, 5, 6, 7])
    assert {cause["kind"] for cause in diagnosis["causes"]} <= {"timer", "ipi"}
    assert sum(cause["count"] for cause in diagnosis["causes"]) <= MOST_WHEN_QUIET
    assert kernel["all"] or not [cause for cause in diagnosis["causes"] if 3 in cause["cpus"]]
    # Six emulated CPUs take turns on the machine's own, which no event in the guest shows.
    assert diagnosis["unexplained"]["stolen_us"] > 0


def test_a_process(node):
    start(node, "planted", f"{PLANT} process 3", "--slice=stray.slice")
    probed = node.out("node-tuning why --cpus 2-3")
    assert re.search(r"1\. thread: python3 \(planted\.service\)\n +It took .* from CPU 3,", probed), probed
    start_job(node, 3)
    cause = named_first(node, 3, "thread", r"python3 \(planted\.service\)", "preemptions")
    node.out(cause["command"])
    assert_gone(node, 3, cause)
    node.out("systemctl is-active planted")


def test_a_kernel_worker(node):
    start_job(node, 4)
    start(node, "planted", f"{PLANT} worker 4")
    cause = named_first(node, 4, "workqueue", r"refresh_vm_stats for python3 \(planted\.service\)", "preemptions")
    node.out(re.search(r"systemctl stop \S+\.service", cause["remedy"]).group())
    assert_gone(node, 4, cause)


def test_a_device_interrupt(node):
    start_job(node, 5)
    card = Path(node.out("realpath /sys/bus/virtio/devices/*/net/../..")).name
    number = node.out(f"cat /sys/bus/pci/devices/{card}/irq")
    node.out(f"echo 5 > /proc/irq/{number}/smp_affinity_list")
    with network_traffic(node):
        cause = named_first(node, 5, "interrupt", rf"virtio\d \({card}\)", number)
        node.out(cause["command"])
        assert_gone(node, 5, cause)


def test_a_timer(node):
    start_job(node, 6)
    start(node, "planted", f"{PLANT} timer 6")
    cause = named_first(node, 6, "timer", "perf_swevent_hrtimer", "LOC")
    (unit,) = re.findall(r"\S+\.service", node.out(cause["command"]))
    node.out(f"systemctl stop {unit}")
    assert_gone(node, 6, cause)


def test_a_cards_timer_that_the_boot_left_on_a_job_cpu(node):
    restart = "for length in 1001 1000; do echo $length | tee /sys/bus/virtio/devices/*/net/*/tx_queue_len; done"
    node.out(f"systemd-run --quiet --scope --slice=jobs.slice taskset -c 4 sh -c '{restart}'")
    why = "node-tuning why --json --cpus 4 --seconds 12"
    (cause,) = [each for each in json.loads(node.out(why))["causes"] if each["name"] == "dev_watchdog"]
    node.out(cause["command"])
    assert "dev_watchdog" not in node.out(why)


def test_tlb_shootdowns(node):
    start(node, "job", f"{PLANT} shootdowns 7 2", "--slice=jobs.slice")
    cause = named_first(node, 7, "ipi", r"TLB shootdowns from python3 \(job\.service\)", "TLB")
    node.out("systemctl stop job")
    environment = " ".join(re.findall(r"MALLOC_\w+=\S+", cause["remedy"]))
    start(node, "job", f"env {environment} {PLANT} shootdowns 7 2", "--slice=jobs.slice")
    diagnosis, _totals, kernel = diagnose(node, 7)
    assert_watched_without(diagnosis, cause)
    assert kernel["TLB"] == 0


def test_what_slows_a_job_outright(node):
    start_job(node, 2, "--property=CPUQuota=30%")
    holds = "python3 -c 'held = b\"x\" * 2**28\nwhile True: pass'"
    start(node, "job-far", f"numactl --membind=1 {holds}", "--slice=jobs.slice", "--property=AllowedCPUs=4")
    node.out("sleep 5")
    causes = json.loads(node.out("node-tuning why --json --seconds 5"))["causes"]
    print([(cause["name"], cause["detail"]) for cause in causes])
    assert {"throttling", "remote_memory"} <= {cause["kind"] for cause in causes}


def test_the_epilog_empties_the_cpus_lists_of_free_pages(node):
    def waiting_on_job_cpus():
        zone = node.out("cat /proc/zoneinfo").split("Node 2, zone   Normal")[1].split("Node")[0]
        return list(map(int, re.findall(r"count: +(\d+)", zone)))[5:]

    def after_a_job_on(cpu):
        node.out(f"systemd-run --quiet --scope --slice=jobs.slice taskset -c {cpu} python3 -c 'list(range(10**5))'")
        return waiting_on_job_cpus()

    before = next(found for found in map(after_a_job_on, (5, 6, 7) * 10) if max(found) > 150)
    assert node.run("node-tuning epilog").stderr == ""
    print(before, after := waiting_on_job_cpus())
    # The kernel leaves up to a batch of 63 pages, of the blocks that it has just freed.
    assert max(after) < 100


def test_a_killed_diagnosis_leaves_tracing_as_it_was(node):
    node.out(f"cd {TRACING}; echo 0 > tracing_on; echo sched:sched_switch > set_event; echo boot > trace_clock")
    before = node.out(TRACING_STATE)
    start(node, "planted", "node-tuning why --seconds 120 --cpus 2")
    node.out("timeout 60 sh -c 'until grep -q populated.1 /sys/fs/cgroup/jobs.slice/cgroup.events; do sleep 1; done'")
    assert "another diagnosis is running" in node.run("node-tuning why").stderr
    assert node.out(TRACING_STATE) != before
    node.out("systemctl kill --signal=KILL planted")
    node.out(f"timeout 60 sh -c 'while test -d {TRACING}/instances/node-tuning; do sleep 1; done'")
    assert node.out(TRACING_STATE) == before
    node.assert_partitioned()


def test_the_playbook_shows_the_cause_on_its_page(node):
    start(node, "planted", f"{PLANT} process 5", "--slice=stray.slice")
    assert "Diagnosed: 1 node (1 probed)" in node.play(playbook="playbooks/diagnose.yml", diagnose_cpus="4-5")
    stored = json.loads((node.scratch / "reports/diagnosis/worker.json").read_text())
    first = stored["diagnosis"]["causes"][0]
    assert (first["name"], first["cpus"]) == ("python3 (planted.service)", [5])
    assert first["name"] in (node.scratch / "reports/diagnosis/index.html").read_text()
