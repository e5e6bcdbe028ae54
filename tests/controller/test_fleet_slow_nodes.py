"""Which nodes the report calls slow, and what it says they share."""

import random
from dataclasses import replace

import pytest

from plugins.plugin_utils.fleet.causes import group_by_cause
from plugins.plugin_utils.fleet.findings import examine
from plugins.plugin_utils.fleet.reading import read_node
from plugins.plugin_utils.fleet.slow_nodes import find_slow_nodes, peer_groups
from plugins.plugin_utils.fleet.summary import summarise

from .synthetic_fleet import Kind, document, metric, probe, save

# INFN Pisa's farm: platform, Opteron, model, stepping, sockets, GHz and HS06.
PISA = {
    "a": ("Acer Altos R520", "8356", 2, 2, 2, 2.3, 30.54),
    "b": ("Acer Altos R520", "8356", 2, 2, 2, 2.3, 31.88),
    "c": ("Dell SC1465", "2380", 4, 2, 2, 2.5, 77.74),
    "d": ("Sun X4600", "8356", 2, 2, 8, 2.3, 100.98),
    "e": ("Supermicro", "8356", 2, 2, 2, 2.3, 62.23),
    "f": ("Gigabyte", "2356", 2, 3, 2, 2.3, 51.43),
    "g": ("Supermicro", "2358 SE", 2, 3, 2, 2.4, 68.04),
}


def pisa(directory, names):
    for name in names:
        platform, cpu, model, stepping, sockets, ghz, score = PISA[name]
        node = document(Kind(platform, f"Opteron {cpu}", sockets, cores=4))
        node["facts"]["cpu"].update(vendor="AuthenticAMD", family=16, model=model, stepping=stepping, ghz=ghz)
        node["probes"]["site"] = probe({"score": metric([score])}, cores=4 * sockets, cpus=node["plan"]["job_cpus"])
        save(directory, name, node)
    return examine(directory)


def measured(name, samples, metric_name="bandwidth.triad_mb_s", better="higher", cpu=(), dmi=(), **run):
    node, (probe_name, short) = document(), metric_name.split(".")
    node["facts"]["cpu"].update(cpu)
    node["facts"]["dmi"].update(dmi)
    node["probes"][probe_name] = probe({short: metric(samples, better)}, **run)
    return read_node(name, node)


def lags_of(nodes):
    return find_slow_nodes(nodes, peer_groups(nodes))


def slow_names(*nodes):
    return [node.name for node in lags_of(list(nodes))]


def slow_places(speeds):
    model = measured("", [1])
    runs = ([model.runs[0]._replace(medians=[speed], bests=[speed])] for speed in speeds)
    return set(slow_names(*(replace(model, name=place, runs=each) for place, each in enumerate(runs))))


@pytest.mark.parametrize(("names", "sharing"), [("abcdefg", "1 of 3"), ("abcdfg", "0 of 2"), ("abcdef", "1 of 2")])
def test_pisa(tmp_path, names, sharing):
    fleet = pisa(tmp_path, names)
    assert [node.name for node in fleet.lags] == ["a", "b", "d"]
    text = summarise(fleet)
    assert "\n  a, b, d: " in text
    assert f"stepping: family 16, model 2, stepping 2 (as {sharing} healthy peers)" in text


@pytest.mark.parametrize("noise", [0.03, 0.06])
def test_a_healthy_fleet_with_a_few_lucky_nodes_names_next_to_nobody(noise):
    chance = random.Random(1)
    assert len(slow_places([chance.lognormvariate(0, noise) for node in range(10_000)] + [1.5, 2, 10])) <= 1


@pytest.mark.parametrize("slow", [1, 100, 250, 480])
def test_nodes_that_lose_a_quarter_are_found_even_where_they_are_most(slow):
    chance = random.Random(slow)
    speeds = [chance.gauss(0.75 if node < slow else 1, 0.02) for node in range(500)]
    assert slow_places(speeds) == set(range(slow))


def test_the_limit_in_a_class():
    assert slow_places([100, 100, 100, 86, 84, 0]) == {4, 5}


def test_one_good_repeat_clears_a_node():
    assert slow_names(measured("a", [100]), measured("b", [50, 50, 99]), measured("c", [50, 50, 60])) == ["c"]


@pytest.mark.parametrize("other", [{"program": "cd" * 32}, {"cpus": "2-7"}, {"dmi": {"product_name": "Other"}}])
def test_unlike_runs_are_not_compared(other):
    assert slow_names(measured("a", [100]), measured("b", [10], **other), measured("c", [10])) == ["c"]


@pytest.mark.parametrize(("better", "power"), [("higher", 1), ("lower", -1)])
def test_a_score_is_divided_by_cores_and_ghz(better, power):
    def scored(name, work, ghz, cores):
        return measured(name, [work**power], "site.score", better, {"ghz": ghz}, {"product_name": name}, cores=cores)

    assert slow_names(scored("a", 8, 2, 4), scored("b", 192, 3, 64), scored("c", 96, 3, 64)) == ["c"]


def test_an_older_cpu_design_is_not_slow():
    old = measured("old", [30], "site.score", cpu={"name": "Old", "model": 44})
    assert slow_names(measured("new", [100], "site.score"), old, measured("bad", [30], "site.score")) == ["bad"]


def test_without_a_clock_a_score_is_compared_in_its_class_alone():
    def scored(name, score, product):
        return measured(name, [score], "site.score", cpu={"ghz": None}, dmi={"product_name": product})

    assert slow_names(scored("a", 100, "A"), scored("b", 50, "A"), scored("c", 50, "C")) == ["b"]


def test_noise_counts_by_the_time_that_it_takes():
    rates = {"a": 0, "b": 0.001, "c": 0.3}
    assert slow_names(*(measured(name, [rate], "noise.rate", "lower") for name, rate in rates.items())) == ["c"]
    assert slow_names(*(measured(str(us), [us], "noise.longest_us", "lower") for us in (1, 900))) == []


def with_settings(node, settings):
    node.settings = {aspect: items for aspect, items in {**node.settings, **settings}.items() if items is not None}
    return node


@pytest.mark.parametrize("healthy_on_their_kernel", [8, 20])
def test_two_faults_at_once_are_told_apart(healthy_on_their_kernel):
    nodes = [measured(f"good{n}", [100]) for n in range(20)]
    for node in nodes[healthy_on_their_kernel:]:
        node.settings["kernel"] = ("newer",)
    nodes += [measured(f"bios{n}", [70], dmi={"bios_version": "0.9"}) for n in range(4)]
    nodes += [measured(f"code{n}", [60], cpu={"microcode": ["0x3a"]}) for n in range(3)]
    groups = group_by_cause(lags_of(nodes))
    assert [(len(group.nodes), group.shared[0]) for group in groups] == [
        (4, ("BIOS", "0.9", 0, 20, True)),
        (3, ("microcode", "0x3a", 0, 20, True)),
    ]
    assert ("kernel", "6.12.0-lab", healthy_on_their_kernel, 20, healthy_on_their_kernel == 8) in groups[0].shared


def test_what_the_healthy_peers_files_lack_is_no_cause():
    old = [with_settings(measured(f"old{n}", [100]), {"mitigations": None, "microcode": None}) for n in range(5)]
    (group,) = group_by_cause(lags_of([*old, measured("a", [50]), measured("b", [50])]))
    assert [each for each in group.shared if each.is_telling] == []
    assert ("microcode", "0x3c", 0, 0, False) in group.shared


@pytest.mark.parametrize(
    ("aspect", "healthy", "slow", "shown"),
    [
        ("command line", ("quiet", "ro"), ("nosmt", "quiet", "ro"), "nosmt"),
        ("command line", ("iommu=pt", "ro"), ("ro",), "without iommu=pt"),
        ("InfiniBand rate", ("HDR",), (), "without HDR"),
    ],
)
def test_a_shared_list_is_shown_by_what_sets_it_apart(aspect, healthy, slow, shown):
    nodes = [with_settings(measured(f"good{n}", [100]), {aspect: healthy}) for n in range(3)]
    nodes += [with_settings(measured(f"slow{n}", [50]), {aspect: slow}) for n in range(2)]
    (group,) = group_by_cause(lags_of(nodes))
    assert group.shared[0] == (aspect, shown, 0, 3, True)


def test_io_is_compared_on_the_same_path_alone():
    def writing(name, speed, path):
        return measured(name, [speed], "io.write_mb_s", details={"path": path})

    assert slow_names(writing("a", 2000, "/scratch"), writing("b", 100, "/nfs"), writing("c", 100, "/scratch")) == ["c"]


def test_smt_off_is_slow_in_its_own_class_alone():
    def without_smt(name, product):
        return with_settings(measured(name, [55], "throughput.tlb", dmi={"product_name": product}), {"SMT": ("off",)})

    usual = measured("usual", [100], "throughput.tlb", dmi={"product_name": "A"})
    assert slow_names(usual, without_smt("odd", "A"), without_smt("b1", "B"), without_smt("b2", "B")) == ["odd"]


def test_a_measured_node_without_a_peer_is_named(tmp_path):
    for name, program in (("n1", "old"), ("n2", "old"), ("n3", "new")):
        save(tmp_path, name, {**document(), "probes": {"syscalls": probe({"null_ns": metric([9])}, program=program)}})
    save(tmp_path, "no_speed", {**document(), "probes": {"accounting": probe({"faults": metric([0])})}})
    text = summarise(examine(tmp_path))
    assert "Slow: none of 2 compared\nNot compared, since no peer was measured in the same way: n3\n" in text
