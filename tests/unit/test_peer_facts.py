"""The facts by which a node is compared with its peers: clock, mitigations and links."""

import pytest

from plugins.module_utils.host.devices import INFINIBAND, PCI

from .machine import CPU, needs_data
from .planned import facts_of
from .test_real_machines import captured


@pytest.mark.parametrize(
    ("cpuinfo", "files", "ghz"),
    [
        ("model name : Xeon Gold 6230 CPU @ 2.10GHz", {"cpufreq/cpuinfo_max_freq": 3900000}, 2.1),
        ("model name : Xeon Platinum 8480+", {"cpufreq/base_frequency": 2000000}, 2.0),
        ("model name : EPYC 7763", {"acpi_cppc/nominal_freq": 2450}, 2.45),
        ("", {"acpi_cppc/nominal_freq": 0, "cpufreq/scaling_available_frequencies": "2301000 2300000 800000"}, 2.3),
        ("bogomips : 4600.83\ncpu MHz : 800.0", {}, 2.3),
        ("cpu MHz : 800.0", {"cpufreq/base_frequency": "<unknown>"}, None),
    ],
)
def test_the_nominal_clock(machine, cpuinfo, files, ghz):
    machine.write("proc/cpuinfo", machine.read("proc/cpuinfo").replace("stepping", f"{cpuinfo}\nstepping"))
    for name, content in files.items():
        machine.write(f"{CPU}/cpu0/{name}", content)
    assert facts_of(machine)["cpu"]["ghz"] == ghz


@needs_data
@pytest.mark.parametrize(
    ("name", "ghz"),
    [("xeon-haswell-cod", 2.0), ("opteron-barcelona-4s", 1.91), ("raptorlake-hybrid", 1.9), ("kunpeng920-2s", None)],
)
def test_the_nominal_clock_of_real_machines(name, ghz):
    assert captured(name)["cpu"]["ghz"] == ghz


def test_mitigations(machine):
    machine.write(f"{CPU}/vulnerabilities/meltdown", "Mitigation: PTI")
    machine.write(f"{CPU}/vulnerabilities/mds", "Vulnerable")
    assert facts_of(machine)["mitigations"] == {"mds": "Vulnerable", "meltdown": "Mitigation: PTI"}


def test_each_endpoints_link_is_listed_once(machine):
    for address, kind, width in (
        ("0000:00:02.0", "0x060400", 16),
        ("0000:00:1f.0", "0x010601", 0),
        ("0000:3b:00.0", "0x020700", 8),
        ("0000:3b:00.1", "0x020700", 8),
        ("0000:3b:01.0", "0x020700", 8),
        ("0000:5e:00.0", "0x030200", 63),
    ):
        files = {"class": kind, "vendor": "0x15b3", "device": "0x101b", "max_link_width": 16}
        for name, content in {**files, "current_link_width": width}.items():
            machine.write(f"{PCI}/{address}/{name}", content)
    machine.write(f"{PCI}/0000:3b:01.0/physfn", "")
    link = {"address": "0000:3b:00.0", "id": "15b3:101b", "width": 8, "max_width": 16}
    assert facts_of(machine)["pcie_links"] == [link]


def test_infiniband_ports_without_the_virtual_ones(machine):
    for device, state in (("mlx5_0", "4: ACTIVE"), ("mlx5_1", "1: DOWN"), ("mlx5_2", "4: ACTIVE")):
        machine.write(f"{INFINIBAND}/{device}/ports/1/state", state)
        machine.write(f"{INFINIBAND}/{device}/ports/1/rate", "100 Gb/sec (4X EDR)")
    machine.write(f"{INFINIBAND}/mlx5_2/device/physfn", "")
    assert facts_of(machine)["infiniband_ports"] == [
        {"port": "mlx5_0/1", "state": "ACTIVE", "rate": "100 Gb/sec (4X EDR)"},
        {"port": "mlx5_1/1", "state": "DOWN", "rate": "100 Gb/sec (4X EDR)"},
    ]


def test_a_node_with_none_of_them(machine):
    facts = facts_of(machine)
    assert (facts["mitigations"], facts["pcie_links"], facts["infiniband_ports"]) == ({}, [], [])
