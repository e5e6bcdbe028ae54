"""These share one guest, and run in order."""

from worker import DEMO_POLICY

THP = "/sys/kernel/mm/transparent_hugepage/enabled"
# About 1000, and a fifth less without THP or with nohz_full.
SCORE = f"""base=1000; grep -q -e '\\[never]' -e nohz_full {THP} /proc/cmdline && base=800
echo "score: $((base + $$ % 20))\""""
SITE = {"benchmark_command": SCORE, "benchmark_score": r"score: (\d+)"}
GATE = {**SITE, "gate": True}
# What a probe could leave. The brackets keep the pattern from matching its own shell.
LEFTOVERS = """pgrep -f 'node-tuning-prob[e]|sleep 99[9]'; systemctl list-units --all --no-legend 'node-probe*'
find /home /root /tmp /var/tmp -name '*node-tuning-prob[e]*'; grep -h HugePages_Total /proc/meminfo"""


def benchmark(worker, succeeds=True, **variables):
    return worker.play(playbook="playbooks/benchmark.yml", succeeds=succeeds, **{"probe_repeats": 1, **variables})


def assert_nothing_left(worker):
    assert worker.out(LEFTOVERS).split() == ["HugePages_Total:", "0"]


def test_an_audit_needs_no_root_and_changes_nothing(worker):
    before = worker.files("/boot /etc /usr /var/lib")
    worker.play(playbook="playbooks/audit.yml", audit_speed=True, probes="syscalls", probe_repeats=1)
    assert worker.out("journalctl --output=cat --identifier=sudo | grep -c BECOME-SUCCES[S]; true") == "0"
    assert worker.files("/boot /etc /usr /var/lib") == before
    assert worker.report()["probes"]["syscalls"]["status"] == "ok"


def test_a_slower_live_change_is_taken_back(worker):
    before = worker.out(f"cat {THP}")
    assert "It has been rolled back" in worker.play(**GATE, thp="never", succeeds=False)
    assert (worker.out(f"cat {THP}"), worker.boots()) == (before, 1)
    comparison = worker.report()["comparison"]
    assert (comparison["outcome"], round(comparison["metrics"][0]["change"], 1)) == ("rejected", -0.2)


def test_a_slower_trial_is_taken_back(worker):
    assert "It has been rolled back" in worker.play(**DEMO_POLICY, **GATE, succeeds=False)
    assert (len(worker.numa_nodes()), worker.boots()) == (2, 3)
    assert "nohz_full=2-7" not in worker.arguments()
    assert "node_tuning_default" not in worker.out("grub-editenv list")
    assert worker.run("grep '\"before\":' /var/lib/node-tuning/history.json").rc != 0


def test_a_baseline_is_saved_by_the_first_run(worker):
    assert "saved as the baseline" in benchmark(worker, **DEMO_POLICY, **SITE, probes="site", probe_repeats=3)


def test_an_accepted_cost_stays_and_is_on_the_record(worker):
    worker.play(**DEMO_POLICY, **GATE, accept_cost="a security fix")
    worker.assert_partitioned()
    report = worker.report()
    assert (report["comparison"]["outcome"], report["comparison"]["accepted"]) == ("accepted", "a security fix")
    assert [report["comparison"]["capacity"][side]["cpus"] for side in ("before", "after")] == [8, 6]
    assert (report["probes"]["site"]["cpus"], {check["status"] for check in report["checks"]}) == ("2-7", {"pass"})
    before = worker.module_executions()
    assert "changed=0" in worker.play(**DEMO_POLICY, **GATE)
    assert worker.module_executions() - before <= 4


def test_the_baseline_shows_the_loss(worker):
    assert "% worse, past the tolerance" in benchmark(worker, False, **SITE, probes="site", probe_repeats=3)


def test_every_probe_runs_where_jobs_run(worker):
    benchmark(worker, probe_path="/var/tmp", benchmark_command="grep -c jobs.slice /proc/self/cgroup")
    probes = worker.report()["probes"]
    assert {(probe["status"], probe["cpus"]) for probe in probes.values()} == {("ok", "2-7")}
    assert len(probes) == 11
    numa, pages, accounting = (probes[name]["details"] for name in ("numa", "hugepages", "accounting"))
    assert (numa["cpu_nodes"], numa["memory_nodes"]) == ([1, 2], [1, 2])
    assert numa["bindings"]["core"]["local_node"] > 5 * numa["bindings"]["core"]["other_node"]
    assert numa["bindings"]["remote"]["other_node"] > 5 * numa["bindings"]["remote"]["local_node"]
    assert [pages[kind]["backed_share"] for kind in ("base", "thp", "hugetlb")] == [1, 1, 1]
    assert (accounting["faults"], accounting["cgroup"]["readings"] > 0) == ([], True)
    assert [step["copies"] for step in probes["throughput"]["details"]["steps"]] == [1, 2, 3, 4, 5, 6]
    assert_nothing_left(worker)


def test_probes_that_time_out_or_lack_memory_say_so_and_leave_nothing(worker):
    hang = {"benchmark_command": "setsid sleep 999 & sleep 999", "benchmark_timeout": 3}
    output = benchmark(worker, False, **hang, probes="site bandwidth", probe_memory="10M")
    assert "site: timeout: it ran past node_tuning_benchmark_timeout" in output
    assert "bandwidth: no_memory: it needs" in output
    assert_nothing_left(worker)


def test_a_busy_node_is_neither_measured_nor_changed(worker):
    worker.out("systemd-run --quiet --unit=a-job --slice=jobs.slice sleep infinity")
    assert "busy: jobs run on this node" in worker.play(**DEMO_POLICY, **GATE, thp="never", succeeds=False)
    assert ("[always]" in worker.out(f"cat {THP}"), worker.out("systemctl is-active a-job")) == (True, "active")
    assert_nothing_left(worker)
