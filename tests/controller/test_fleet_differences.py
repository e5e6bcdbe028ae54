"""Which nodes differ from the peers of their hardware class."""

import pytest

from plugins.module_utils.state.trial import TRIAL_ARGUMENTS
from plugins.plugin_utils.fleet.findings import examine
from plugins.plugin_utils.fleet.summary import summarise

from .synthetic_fleet import Kind, document, save

GIB = 1 << 20
LARGE = Kind(node_gib=192)


@pytest.fixture
def fleet_with(tmp_path):
    """Two equal nodes, and a third whose facts the function has changed."""

    def build(change):
        odd = document(LARGE)
        change(odd["facts"])
        for name, node in (("n1", document(LARGE)), ("n2", document(LARGE)), ("odd.example.org", odd)):
            save(tmp_path, name, node)
        return examine(tmp_path)

    return build


def take_memory(kib):
    def change(facts):
        facts["topology"]["nodes"][1]["memory_kib"] -= kib

    return change


def switch_smt_off(facts):
    for core in facts["topology"]["cores"]:
        del core["cpus"][1]


def interleave(facts):
    nodes = facts["topology"]["nodes"]
    nodes[:] = [{"id": 0, "cpus": "0-7", "memory_kib": sum(node["memory_kib"] for node in nodes)}]


def move_a_dimm(facts):
    take_memory(16 * GIB)(facts)
    facts["topology"]["nodes"][0]["memory_kib"] += 16 * GIB


@pytest.mark.parametrize(
    ("change", "aspect", "value", "usual"),
    [
        (lambda f: f["dmi"].update(bios_version="2.1", bios_date="01/02/2024"), "BIOS", "2.1 (01/02/2024)", "1.0"),
        (lambda f: f["cpu"].update(microcode=["0x3a", "0x3c"]), "microcode", "0x3a and 0x3c", "0x3c"),
        (lambda f: f["kernel"].update(release="6.1.0"), "kernel", "6.1.0", "6.12.0-lab"),
        (lambda f: f["kernel"]["cmdline"].append("iommu=pt"), "command line", "iommu=pt", "without iommu=pt"),
        (lambda f: f["kernel"]["cmdline"].remove("ro"), "command line", "without ro", "ro"),
        (take_memory(8 * GIB), "memory", "370.0 GiB", "378.0 GiB"),
        (switch_smt_off, "SMT", "off", "2 threads a core"),
        (interleave, "NUMA layout", "4 cores", "2 x 2 cores"),
        (move_a_dimm, "NUMA layout", "2 x 2 cores, uneven memory", "2 x 2 cores"),
        (
            lambda f: f["mitigations"].update(mds="Vulnerable"),
            "mitigations",
            "mds: Vulnerable",
            "without mds: Vulnerable",
        ),
        (lambda f: f["pcie_links"][0].update(width=4), "PCIe link width", "15b3:101b at x4", "15b3:101b at x16"),
        (lambda f: f["pcie_links"].pop(), "PCIe link width", "without 15b3:1017 at x16", "15b3:1017 at x16"),
        (lambda f: f["infiniband_ports"][0].update(rate="SDR"), "InfiniBand rate", "SDR", "200 Gb/sec (4X HDR)"),
        (
            lambda f: f["infiniband_ports"][0].update(state="DOWN"),
            "InfiniBand rate",
            "without 200 Gb/sec (4X HDR)",
            "200 Gb/sec (4X HDR)",
        ),
    ],
)
def test_the_odd_node_is_named_once_with_both_values(fleet_with, change, aspect, value, usual):
    fleet = fleet_with(change)
    assert (len(fleet.classes), len(fleet.differences)) == (1, 1)
    assert f"  {aspect}: odd.example.org: {value} (2 peers: {usual})" in summarise(fleet)


def boot_with_its_own_words(facts):
    words = facts["kernel"]["cmdline"]
    words.reverse()
    words += ["BOOT_IMAGE=(hd0)/vmlinuz", "root=/dev/sdb2", "resume=/dev/sdb3", "ip=10.0.0.3", "rd.lvm.lv=odd/root"]
    words += ["BOOTIF=01-52-54-00-12-34-56", "wwid=52:54:00:12:34:56", "NODE=odd", "node_tuning.generation=ab12"]
    words += ["cryptdevice=0b5e9a52-7c1d-4f0e-9d55-3f6a2b1c8e47", *TRIAL_ARGUMENTS]


def forget_the_newer_facts(facts):
    del facts["mitigations"], facts["pcie_links"], facts["infiniband_ports"], facts["cpu"]["ghz"]


@pytest.mark.parametrize(
    "change",
    [
        boot_with_its_own_words,
        forget_the_newer_facts,
        take_memory(60 << 10),
        lambda f: f["mitigations"].update(tsa="Not affected"),
        lambda f: f["pcie_links"][0].update(address="0000:d8:00.0"),
        lambda f: f["infiniband_ports"].append({"port": "mlx5_1/1", "state": "DOWN", "rate": "10 Gb/sec"}),
    ],
)
def test_what_is_no_difference(fleet_with, change):
    fleet = fleet_with(change)
    assert (len(fleet.nodes), len(fleet.classes), fleet.differences) == (3, 1, [])


def test_other_hardware_has_no_peers(fleet_with):
    text = summarise(fleet_with(lambda facts: facts["dmi"].update(product_name="Other", bios_version="7")))
    assert text.endswith("Different from their peers: none\nAlone in their class, so without peers: odd.example.org")


def test_an_even_split_has_no_majority(tmp_path):
    for number in range(4):
        node = document()
        node["facts"]["dmi"]["bios_version"] = f"{number // 2}.5"
        save(tmp_path, f"n{number}", node)
    lines = summarise(examine(tmp_path)).splitlines()
    assert lines[-2:] == ["  BIOS: n0, n1: 0.5 (no majority in Lab)", "  BIOS: n2, n3: 1.5 (no majority in Lab)"]


def summary_of(directory, change, values):
    for name, value in values.items():
        node = document()
        change(node["facts"], value)
        save(directory, name, node)
    return summarise(examine(directory))


def add_arguments(facts, line):
    facts["kernel"]["cmdline"] += line.split()


def test_a_long_mitigation_is_shown_where_it_differs(tmp_path):
    def change(facts, end):
        start = "Mitigation: Enhanced / Automatic IBRS; IBPB: conditional; RSB filling; PBRSB-eIBRS: SW sequence"
        facts["mitigations"]["spectre_v2"] = f"{start}; BHI: {end}"

    text = summary_of(tmp_path, change, {"n1": "BHI_DIS_S", "n2": "BHI_DIS_S", "n3": "Vulnerable"})
    assert text.endswith("  mitigations: n3: spectre_v2: BHI: Vulnerable (2 peers: spectre_v2: BHI: BHI_DIS_S)")


def test_a_hosts_name_inside_an_argument_is_no_difference(tmp_path):
    servers = {"n1": "head", "n2.site": "head", "n3": "n30"}
    lines = {name: f"ks=http://{server}/{name[:2]}.cfg fqdn={name[:2]}.lan" for name, server in servers.items()}
    text = summary_of(tmp_path, add_arguments, lines)
    assert text.endswith("1 node\n  command line: n3: ks=http://n30/HOST.cfg (2 peers: ks=http://head/HOST.cfg)")


def test_order_counts_among_arguments_of_one_name(tmp_path):
    on, off = "mitigations=off mitigations=auto", "mitigations=auto mitigations=off"
    text = summary_of(tmp_path, add_arguments, {"n1": on, "n2": f"{on} ro mitigations=auto", "n3": off})
    assert text.endswith(f"1 node\n  command line: n3: {off} (2 peers: {on})")
