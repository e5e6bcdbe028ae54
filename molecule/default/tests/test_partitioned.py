"""These share one guest, and run in order."""

from worker import DEMO_POLICY, numbers

BUSY_THREADS = """systemd-run --quiet --scope --slice=jobs.slice sh -c '
for n in 1 2 3 4; do sh -c "while :; do :; done" & pids="$pids $!"; done
sleep 8; for pid in $pids; do cut -d" " -f39 /proc/$pid/stat; done; kill $pids'"""


def test_the_first_run_took_one_reboot_and_few_modules(worker):
    executions = worker.module_executions() - int((worker.scratch / "executions-before").read_text())
    print(f"first run: {executions} module executions")
    assert 5 < executions <= 45
    assert worker.boots() == 2


def test_the_kernel_is_partitioned(worker):
    worker.assert_partitioned()
    assert worker.out("cat /proc/sys/kernel/panic") == "0"


def test_the_report_lists_interrupts_that_cannot_move(worker):
    report = worker.report()
    assert (report["format"], report["plan"]["housekeeping_cpus"], report["plan"]["job_cpus"]) == (1, "0-1", "2-7")
    assert {check["status"] for check in report["checks"]} == {"pass"}
    interrupts = next(check for check in report["checks"] if check["id"] == "cpu_isolation.interrupts")
    assert "Cannot move" in interrupts["hint"]
    assert "virtio1-req.7" in interrupts["hint"]


def test_a_second_run_changes_nothing(worker):
    before = worker.module_executions()
    assert "changed=0" in worker.play(**DEMO_POLICY)
    executions = worker.module_executions() - before
    print(f"second run: {executions} module executions")
    assert 0 < executions <= 4


def test_a_capture_gives_the_live_plan(worker):
    worker.assert_capture_gives_the_live_plan(DEMO_POLICY)


def test_unpinned_job_threads_spread_over_the_job_cpus(worker):
    cpus = numbers(worker.out(BUSY_THREADS))
    assert len(cpus) == 4
    assert cpus <= numbers("2-7")


def test_a_later_kernel_inherits_the_tuning_and_all_holds_after_its_boot(worker):
    worker.out("cd /boot; for kind in vmlinuz initrd.img config; do cp $kind-$(uname -r) $kind-9.9.9-later; done")
    worker.out("update-grub")
    worker.guest.reboot()
    arguments = worker.arguments()
    assert arguments[0] == "BOOT_IMAGE=/boot/vmlinuz-9.9.9-later"
    assert [word for word in arguments if word.startswith("console=")] == ["console=tty0", "console=ttyS0,115200"]
    assert "panic=10" not in arguments
    worker.out("systemctl daemon-reload && systemctl restart irqbalance && sleep 11")
    worker.assert_partitioned()
    assert "changed=0" in worker.play(**DEMO_POLICY)


def test_verify_catches_drift_and_apply_mends_it(worker):
    worker.out("taskset -p -c 0-7 $(pgrep kswapd1); echo 4 > /proc/irq/4/smp_affinity_list")
    status, faults = worker.verify()
    assert (status, set(faults)) == (1, {"cpu_isolation.kernel_threads", "cpu_isolation.interrupts"})
    worker.out("node-tuning apply")
    assert worker.verify() == (0, {})


def test_disable_lifts_all_confinement(worker):
    worker.out("node-tuning disable")
    everything = (numbers("0-7"), numbers("0-3"))
    assert (worker.pid1_allowed(), worker.job_allowed()) == (everything, everything)
    assert worker.out("cat /sys/fs/cgroup/system.slice/cpuset.cpus.effective || echo 0-7") == "0-7"
    assert "node_tuning_default" not in worker.out("grub-editenv list")
    assert worker.verify()[0] == 1
