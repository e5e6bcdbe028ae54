"""What the probes make of raw readings."""

import pytest

from plugins.module_utils.operations.probes import accounting, hugepages, messaging, noise, numa, site, throughput
from plugins.module_utils.operations.probes.results import Stopped
from plugins.module_utils.operations.probes.slowdown import noise_slowdown

X86 = """           CPU0       CPU2       CPU3
  24:         {device}          0          0  PCI-MSIX-0000:00:03.0   0-edge      virtio1-req.0
 NMI:          0          0          0   Non-maskable interrupts
 LOC:       9000         {ticks}         70   Local timer interrupts
 CAL:          1         {calls}          1   Function call interrupts
 ERR:          7
"""
ARM = "      CPU0  CPU1\n 11:  50  60  GICv3  27 Level  arch_timer\nIPI0:  3  4  Rescheduling interrupts\nErr:  0\n"


def test_the_slowdown_of_the_published_example():
    assert noise_slowdown(1e-3, 500, 250e-6, 100000) == pytest.approx(0.19508, abs=5e-6)


def test_noise_in_every_interval_costs_its_whole_length():
    assert noise_slowdown(1e-3, 1e-4, 1e-2, 3) == pytest.approx(0.1)


def test_very_rare_noise_does_not_round_to_nothing():
    assert noise_slowdown(1, 1e18, 1, 10) == pytest.approx(1e-17, rel=1e-6, abs=0)


def test_interrupts_are_counted_by_cpu_number_and_not_by_column():
    counts = noise.interrupt_counts(X86.format(device=5, ticks=30, calls=2))
    assert (counts[0]["24 virtio1-req.0"], counts[2]["LOC"], counts[3]["LOC"]) == (5, 30, 70)
    assert "ERR" not in counts[0]
    assert noise.interrupt_counts(ARM)[1] == {"arch_timer": 60, "IPI0": 4}


def worker(excesses, preemptions):
    bins = [[0, 0] for _ in range(32)]
    for excess in excesses:
        place = bins[max(excess.bit_length() - 1, 0)]
        place[:] = place[0] + 1, place[1] + excess
    percentiles = {f"{name}_ns": 50000 for name in ("fastest", "p50", "p99", "p999")}
    return {**percentiles, "slowest_ns": 50000 + max(excesses), "preemptions": preemptions, "bins": bins}


def test_noise_is_summed_up_with_its_causes():
    raw = {
        "workers": [worker([0] * 999 + [1000000], 3), worker([0] * 1000, 1)],
        "interrupts_before": X86.format(device=5, ticks=30, calls=2),
        "interrupts_after": X86.format(device=500, ticks=70, calls=12),
    }
    metrics, details = noise.summarise(raw, [2, 3], seconds=500, sync_s=250e-6, nodes=100000)
    assert metrics["slowdown"] == pytest.approx(0.19508, abs=5e-6)
    assert (metrics["longest_us"], metrics["rate"]) == (1000, pytest.approx(0.01))
    assert [metrics[f"{cause}_per_s"] * 1000 for cause in ("ticks", "interrupts", "preemptions")] == [40, 10, 4]
    assert details["interrupts"] == {"LOC": 40, "CAL": 10}
    assert details["histogram"][-1] == {"from_us": 524.288, "count": 1, "mean_us": 1000}


@pytest.mark.parametrize(
    ("sockets", "nodes", "arguments", "ratio", "verdict"),
    [
        (2, 1, [], None, "yes"),
        (2, 1, ["numa=off"], None, "unknown"),
        (4, 4, [], 1.0, "suspected"),
        (4, 4, [], 1.5, "no"),
        (1, 4, [], 1.02, "no"),
        (1, 1, [], None, "no"),
    ],
)
def test_node_interleaving_is_recognised(sockets, nodes, arguments, ratio, verdict):
    assert numa.interleaving(sockets, nodes, arguments, ratio)["verdict"] == verdict


def test_pages_count_only_for_the_kind_that_backed_them():
    found = {"rss_kib": 1000, "thp_kib": 250, "hugetlb_kib": 0}
    assert [hugepages.backed_share(kind, found, 1000) for kind in ("base", "thp", "hugetlb")] == [0.75, 0.25, 0]


@pytest.mark.parametrize(
    ("cores", "cpus", "counts"),
    [
        (1, 1, [1]),
        (3, 6, [1, 2, 3, 4, 5, 6]),
        (48, 48, [1, 2, 4, 8, 16, 32, 48]),
        (8, 16, [1, 2, 4, 8, 10, 12, 14, 16]),
    ],
)
def test_copies_go_from_one_to_all(cores, cpus, counts):
    assert throughput.copy_counts(cores, cpus) == counts


def test_smt_stops_paying_where_the_total_stops_growing():
    steps = [{"copies": n, "tlb": rate} for n, rate in ((4, 50), (8, 100), (12, 120), (14, 121), (16, 90))]
    assert throughput.smt_gain(steps, 8, "tlb") == {"gain": pytest.approx(-0.1), "pays_up_to_copies": 12}
    assert throughput.smt_gain(steps, 16, "tlb") is None


@pytest.mark.parametrize(
    ("series", "words"),
    [
        ([(0.1, 0.2), (0.2, 0.41), (0.3, 0.41)], None),
        ([(0.1, 0.2), (0.2, 0.1)], "ran backwards"),
        ([(0.1, 0.2), (0.2, 22e6)], "counted 22000000.00 s in 0.20 s on 2 CPUs"),
    ],
)
def test_cpu_time_neither_falls_nor_outruns_the_clock(series, words):
    assert [words in fault for fault in accounting.faults_of("process", series, 2)] == ([True] if words else [])


@pytest.mark.parametrize(
    ("output", "pattern", "score"),
    [
        ("warming up 3 times\n 68.57 \r\ndone\n", None, 68.57),
        ("Final result: 1\nFinal result: 812.5\n", r"Final result: (\S+)", 812.5),
        ("WR11C2R4  29184  192  1  1  34.13  4.8563e+02\n", r"^WR.* (\S+)$", 485.63),
    ],
)
def test_a_sites_score_is_read(output, pattern, score):
    assert site.read_score(output, pattern) == score


@pytest.mark.parametrize("text", ["nothing", "score nan", "score 0", "score 1,5", "score -3", "score inf"])
def test_what_is_no_score_is_not_taken_for_one(text):
    with pytest.raises(Stopped, match=r"its output has no|is not a positive number"):
        site.read_score(text, r"score (\S+)")


@pytest.mark.parametrize(("speeds", "kib"), [([5, 20, 5, 20], 64), ([20] * 4, 1), ([20, 20, 20, 10], None)])
def test_one_copy_wins_from_the_size_after_its_last_loss(speeds, kib):
    rows = [{"kib": 4**place, "two_copy_mb_s": 10, "single_copy_mb_s": speed} for place, speed in enumerate(speeds)]
    assert messaging.crossover_kib(rows) == kib
