"""The settings of disks and network cards, from the variable to the device and back."""

import copy
from unittest import mock

import pytest

from plugins.module_utils.common import Refusal, TuningError
from plugins.module_utils.host.tree import Output
from plugins.module_utils.operations import cli
from plugins.module_utils.operations.dry_run import survey
from plugins.module_utils.operations.plan_summary import summary
from plugins.module_utils.policy.variables import resolve

from . import pci_tree
from .fake_ethtool import FakeEthtool
from .fake_kernel import ETHERNET, INFINIBAND
from .node_steps import LOW_NOISE, checks, not_passing, only, plan, stage, tune

RULES = "/run/udev/rules.d/99-node-tuning-devices.rules"


def plug_disk(node, name, read_ahead=128, scheduler="[none] mq-deadline", removable=0):
    files = {"queue/read_ahead_kb": read_ahead, "queue/scheduler": scheduler, "removable": removable}
    for file, value in {**files, "dev": f"8:{name}"}.items():
        node.machine.write(f"sys/block/{name}/{file}", value)


def read_aheads(node):
    return {name: node.read_int(f"/sys/block/{name}/queue/read_ahead_kb") for name in node.names("/sys/block")}


def writes(node):
    return [command for command in node.commands if command.startswith("ethtool") and "--show" not in command]


@pytest.fixture
def ethtool(node):
    plug_disk(node, "sda")
    plug_disk(node, "sdb", read_ahead=8192)
    plug_disk(node, "dm-0", scheduler="none")
    plug_disk(node, "sr0", removable=1)
    plug_disk(node, "loop0")
    node.machine.write("sys/class/net/bond0/ifindex", 9)
    fake = FakeEthtool(node)
    fake.plug("eth0")
    fake.plug("ib0")
    fake.plug("usb0", has_rings=False)
    return fake


@pytest.mark.parametrize(
    ("variable", "written", "meant"),
    [
        ("disk_scheduler", "MQ_Deadline", {"*": "mq-deadline"}),
        ("disk_scheduler", {"/dev/sd*, !sda": "none", "sdb": None}, {"sd*,!sda": "none"}),
        ("disk_scheduler", "keep", {}),
        ("disk_read_ahead_kb", "> 4096", {"*": ">4096"}),
        ("disk_read_ahead_kb", 4096.0, {"*": "4096"}),
        ("nic_rings", {"RX": "Max", "rx_mini": 8}, {"*": {"rx": "max", "rx-mini": "8"}}),
        ("nic_rings", "rx 4096  tx 512", {"*": {"rx": "4096", "tx": "512"}}),
        ("nic_rings", {"eth*": "rx=4096"}, {"eth*": {"rx": "4096"}}),
        ("nic_offloads", {"eth0": {"generic-receive-offload": False}}, {"eth0": {"gro": "off"}}),
        ("nic_offloads", {"tx-udp_tnl-segmentation": "ON"}, {"*": {"tx-udp_tnl-segmentation": "on"}}),
    ],
)
def test_each_way_to_write_a_value_means_the_same_and_parses_again(variable, written, meant):
    assert resolve({variable: written}).values[variable] == meant
    assert resolve({variable: meant}).values[variable] == meant


@pytest.mark.parametrize(
    ("variable", "written", "reason"),
    [
        ("disk_scheduler", "noop", "write one of none, mq-deadline"),
        ("disk_scheduler", {"sd*; reboot": "none"}, "names no device"),
        ("disk_scheduler", {"../x": "none"}, "names no device"),
        ("disk_scheduler", {"sda:none": None}, "a name with no value"),
        ("disk_scheduler", {"sda": "none", "/dev/sda": "bfq"}, "named twice"),
        ("disk_read_ahead_kb", "4M", "whole number"),
        ("disk_read_ahead_kb", {f"sd{number}": 1 for number in range(300)}, "at most 256 patterns"),
        ("disk_read_ahead_kb", {"*": 4096, "sda": "keep"}, '"*,!NAME"'),
        ("nic_rings", {"*": {"rx": 8}, "ib0": {"rx": "keep"}}, '"*,!NAME"'),
        ("nic_offloads", {"gro": False, "generic-receive-offload": True}, "named twice"),
        ("nic_rings", 4096, "such as {rx: 8}"),
        ("nic_rings", {"eth0": 4096}, "eth0: this is no option; the options are rx, rx-mini"),
        ("nic_coalescing", {"rx-usecs": "max"}, "rx-usecs: write a whole number"),
        ("nic_offloads", {"--reset": True}, "no option"),
        ("nic_offloads", {"gro": 4}, "gro: write true or false"),
    ],
)
def test_a_value_that_cannot_work_is_refused_with_its_cause(variable, written, reason):
    with pytest.raises(Refusal) as caught:
        resolve({variable: written})
    assert reason in str(caught.value)


def test_a_floor_reaches_each_fixed_disk_and_is_undone(node, ethtool):
    before = read_aheads(node)
    stage(node, only(disk_read_ahead_kb=">4096"))
    assert read_aheads(node) == {**before, "sda": 4096, "dm-0": 4096}
    assert not not_passing(node)
    assert not stage(node, only(disk_read_ahead_kb=">4096"))[1]
    stage(node, only())
    assert read_aheads(node) == before
    assert not node.exists(RULES)


def test_a_scheduler_for_every_disk_is_for_those_that_take_one(node, ethtool):
    stage(node, only(disk_scheduler="mq-deadline"))
    assert checks(node)["devices.disk_scheduler"].found == "mq-deadline on sda, mq-deadline on sdb"
    assert not not_passing(node)
    stage(node, only())
    assert node.read("/sys/block/sda/queue/scheduler") == "[none] mq-deadline"


def test_the_scheduler_of_a_multipath_nvme_drive_is_that_of_its_paths(node, ethtool):
    node.machine.write("sys/block/nvme1n1/queue/read_ahead_kb", 128)
    for name in ("nvme1c1n1", "nvme1c2n1", "nvme1c1n10"):
        plug_disk(node, name)
    stage(node, only(disk_scheduler={"nvme*": "mq-deadline"}))
    schedulers = [node.read(f"/sys/block/nvme1{name}/queue/scheduler") for name in ("c1n1", "c2n1", "c1n10")]
    assert schedulers == ["none [mq-deadline]", "none [mq-deadline]", "[none] mq-deadline"]
    assert not not_passing(node)
    plug_disk(node, "nvme1c2n1")
    assert not_passing(node) == {"devices.disk_scheduler.nvme*": "fail"}


def test_the_more_exact_pattern_wins_and_one_that_is_left_nothing_has_no_check(node, ethtool):
    stage(node, only(disk_read_ahead_kb={"*": 1, "sd*": 2, "sda": 3, "!sd*": 4}))
    assert [read_aheads(node)[name] for name in ("sda", "sdb", "dm-0")] == [3, 2, 4]
    assert not not_passing(node)
    assert len([name for name in checks(node) if name.startswith("devices.")]) == 3


def test_the_plan_gives_each_setting_as_now_and_as_wanted(node, ethtool):
    planned = plan(node, only(disk_scheduler={"sd*": "mq-deadline"}, nic_rings={"rx": 1024}))
    assert [(each["name"], each["now"], each["wanted"]) for each in planned["settings"]] == [
        ("disk_scheduler", "none", "mq-deadline"),
        ("nic_rings.rx", "256", "1024"),
    ]
    assert "the ring size rx of each network card to 1024 (now 256; from node_tuning_nic_rings)" in summary(planned)
    assert not [warning for warning in planned["warnings"] if "no effect" in warning]


def test_every_option_of_a_card_is_set_in_one_command_for_each_group_and_undone(node, ethtool):
    card = ethtool.cards["eth0"]
    before = copy.deepcopy(vars(card))
    groups = {
        "nic_rings": {"rx": "max", "tx": 1024},
        "nic_channels": {"combined": 2},
        "nic_coalescing": {"adaptive-rx": False, "rx-usecs": 50, "rx-frames-low": 4},
        "nic_offloads": {"gro": False, "tso": False, "lro": False},
        "nic_pause": {"autoneg": False, "rx": False},
    }
    policy = only(**{name: {"eth*": options} for name, options in groups.items()})
    stage(node, policy, dry_run=True)
    assert not writes(node)
    stage(node, policy)
    assert writes(node) == [
        "ethtool --set-channels eth0 combined 2",
        "ethtool --set-ring eth0 rx 4096 tx 1024",
        "ethtool --coalesce eth0 adaptive-rx off rx-frames-low 4 rx-usecs 50",
        "ethtool --features eth0 gro off tso off",
        "ethtool --pause eth0 autoneg off rx off",
    ]
    assert not not_passing(node)
    assert not stage(node, policy)[1]
    card.rings["rx"] = "512"
    assert not_passing(node) == {"devices.nic_rings.rx.eth*": "fail"}
    assert checks(node)["devices.nic_rings.rx.eth*"].found == "512 on eth0"
    stage(node, only())
    assert vars(card) == before


def test_an_offload_that_is_off_only_for_want_of_another_keeps_its_original(node, ethtool):
    before = dict(ethtool.cards["eth0"].offloads)
    stage(node, only(nic_offloads={"sg": False}))
    stage(node, only(nic_offloads={"sg": False, "tso": False, "gro": False}))
    stage(node, only())
    assert ethtool.cards["eth0"].offloads == before


def test_a_card_keeps_its_original_when_it_is_renamed(node, ethtool):
    stage(node, only(nic_rings={"rx": 1024}))
    ethtool.rename("eth0", "eno1")
    stage(node, only(nic_rings={"ib*": {"rx": 1024}}))
    assert [ethtool.cards[name].rings["rx"] for name in ("eno1", "ib0")] == ["256", "1024"]


@pytest.mark.parametrize(
    ("policy", "sentence"),
    [
        ({"nic_rings": {"eth0,usb0": {"rx": 512}}}, "The ring size rx cannot be set on usb0"),
        ({"nic_rings": {"rx-mini": 8}}, "The node has no network card on which the ring size rx-mini can be set"),
        ({"nic_offloads": {"eth0": {"lro": True}}}, "The offload lro cannot be set on eth0"),
        ({"nic_offloads": {"eth0": {"lor": False}}}, "The offload lor cannot be set on eth0"),
        ({"nic_pause": {"bond0": {"rx": False}}}, "The node has no network card for the pause option rx of bond0"),
        ({"disk_scheduler": {"dm-*": "none"}}, "The I/O scheduler cannot be set on dm-0"),
    ],
)
def test_what_a_device_lacks_is_said_and_not_passed(node, ethtool, policy, sentence):
    assert any(warning.startswith(sentence) for warning in plan(node, only(**policy))["warnings"])
    stage(node, only(**policy))
    found = [check for name, check in checks(node).items() if name.startswith("devices.")]
    assert [(check.status, check.sentence) for check in found] == [("unsupported", sentence)]


def test_more_than_a_card_takes_is_refused_in_the_plan(node, ethtool):
    with pytest.raises(Refusal, match="eth0 takes at most 4096 for rx; write that, or max"):
        plan(node, only(nic_rings={"rx": 8192}))


def test_a_card_that_refuses_does_not_stop_the_others(node, ethtool):
    with pytest.raises(TuningError, match="eth0 combined 0' failed: netlink error"):
        stage(node, only(nic_channels={"eth0": {"combined": 0}, "ib0": {"combined": 2}}))
    assert ethtool.cards["ib0"].channels == {"combined": "2"}


def test_a_node_without_ethtool_is_stopped_before_any_change(node, ethtool):
    del node.programs["ethtool"]
    with pytest.raises(TuningError, match="node_tuning_nic_rings needs ethtool"):
        survey(node, plan(node, only(nic_rings={"rx": 512}))["generation"])


def test_two_variables_cannot_own_a_disk(node, ethtool):
    with pytest.raises(Refusal, match="node_tuning_sysfs also sets"):
        plan(node, only(disk_read_ahead_kb=1, sysfs={"/sys/block/sda/queue/read_ahead_kb": 2}))


@pytest.mark.parametrize(("release", "reloads"), [("EL 8.10", False), ("Ubuntu 20.04", True), ("Debian 11", False)])
def test_systemd_is_reloaded_for_the_unit_only_where_it_could_miss_it(node, ethtool, release, reloads):
    node.systemd.install(release)
    stage(node, only(disk_read_ahead_kb=4096))
    assert ("systemctl daemon-reload" in node.commands) == reloads


def announce(node, instance):
    """As systemd would, for the unit that udev asks for."""
    line = node.read("/run/systemd/system/node-tuning-device@.service").partition("ExecStart=")[2].splitlines()[0]
    with mock.patch("os.geteuid", return_value=0):
        assert cli.main(line.replace("%i", instance).split()[1:], node) == 0


def test_a_device_that_appears_later_gets_its_settings_and_no_other_is_touched(node, ethtool):
    stage(node, only(disk_read_ahead_kb=4096, nic_rings={"rx": 1024}))
    assert [line.count("node-tuning-device@") for line in node.lines(RULES)[1:]] == [1, 1]
    ethtool.cards["eth0"].rings["rx"] = "512"
    plug_disk(node, "nvme0n1")
    card = ethtool.plug("eth1")
    announce(node, "8:nvme0n1")
    assert (read_aheads(node)["nvme0n1"], card.rings["rx"]) == (4096, "256")
    announce(node, f"{node.read('/sys/class/net/eth1/ifindex')}-1234")
    assert (card.rings["rx"], ethtool.cards["eth0"].rings["rx"]) == ("1024", "512")
    stage(node, only())
    assert (read_aheads(node)["sda"], read_aheads(node)["nvme0n1"], card.rings["rx"]) == (128, 128, "256")


def test_a_new_disk_does_not_inherit_the_original_of_an_earlier_one(node, ethtool):
    stage(node, only(disk_read_ahead_kb=">4096"))
    plug_disk(node, "sda", read_ahead=16384)
    for disk in ("sda", "dm-0"):
        announce(node, f"8:{disk}")
    assert read_aheads(node)["sda"] == 16384
    stage(node, only())
    assert (read_aheads(node)["sda"], read_aheads(node)["dm-0"]) == (16384, 128)


def test_a_card_that_does_not_answer_is_not_passed(node, ethtool):
    stage(node, only(nic_rings={"rx": 1024}))
    node.programs["ethtool"] = lambda node, argv, stdin: (
        Output(1, "", "netlink error: Input/output error") if "ib0" in argv else ethtool(node, argv, stdin)
    )
    assert not_passing(node) == {"devices": "unknown"}


def test_an_offload_stays_off_when_the_one_that_it_needs_returns(node, ethtool):
    stage(node, only(nic_offloads={"sg": False}))
    stage(node, only(nic_offloads={"tso": False}))
    assert not not_passing(node)


def test_the_plan_warns_of_a_link_only_while_there_is_something_to_change(node, ethtool):
    policy = only(nic_rings={"eth0": {"rx": "max"}}, nic_offloads={"gro": False})
    assert "The link of eth0 may go down" in summary(plan(node, policy))
    stage(node, policy)
    assert "may go down" not in summary(plan(node, policy))


def test_a_change_to_a_device_costs_the_areas_after_it_none_of_their_originals(node, ethtool):
    pci_tree.add_device(node.machine, pci_tree.CONNECTX, 0x20, 0, "infiniband/mlx5_0", [INFINIBAND])
    pci_tree.add_network_sysctls(node.machine)
    before = node.read("/proc/sys/net/ipv4/conf/all/arp_ignore")
    stage(node, only(gpu_and_fabric=True, disk_read_ahead_kb=4096))
    assert node.read("/proc/sys/net/ipv4/conf/all/arp_ignore") != before
    stage(node, only())
    assert node.read("/proc/sys/net/ipv4/conf/all/arp_ignore") == before


def test_the_interrupts_of_a_card_with_new_channels_leave_the_job_cpus_again(node, ethtool):
    tune(node, LOW_NOISE)
    ethtool.cards["eth0"].on_reset = lambda: node.route(ETHERNET, {7})
    stage(node, {**LOW_NOISE, "nic_channels": {"combined": 2}})
    assert node.cpus_of_interrupt(ETHERNET) == "0-1"
