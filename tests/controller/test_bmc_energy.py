"""Energy from the test BMC: which reading is taken, what a run gets of it, and what a fault costs."""

import json
import threading
from types import SimpleNamespace

import pytest

from plugins.module_utils.policy.variables import resolve
from plugins.plugin_utils import bmc_energy, energy

from .fake_bmc import PASSWORD, UUID, FakeBmc
from .synthetic_fleet import metric, probe

NO_OWN_METER = {"meter": None, "reason": "the kernel shows no RAPL counter", "identity": {"uuid": UUID}}
IDLE_W, LOAD_W = 100, 400


class Node:
    """It idles, runs the benchmark, and idles again. Time passes only while the poller waits."""

    def __init__(self, bmc, monkeypatch):
        self.bmc, self.own, self.calls, self.now = bmc, NO_OWN_METER, [], 0
        self.start, self.seconds, self.joules = 5, 100, 10**9
        self.show = lambda: bmc.show_power(self.watts)
        self._has_begun, self._has_ended = threading.Event(), threading.Event()
        self.show()
        monkeypatch.setattr(bmc_energy, "time", SimpleNamespace(monotonic=lambda: self.now))
        monkeypatch.setattr(bmc_energy, "threading", SimpleNamespace(Event=lambda: self))
        poll = bmc_energy._Poller.run
        monkeypatch.setattr(bmc_energy._Poller, "run", lambda poller: (poll(poller), self._has_ended.set()))

    @property
    def watts(self):
        return LOAD_W if self.start < self.now <= self.start + self.seconds else IDLE_W

    def is_set(self):
        return self.now >= self.start + self.seconds + 1

    def set(self):
        pass

    def wait(self, seconds):
        assert self._has_begun.wait(60)
        for _second in range(int(seconds)):
            self.now += 1
            self.joules += self.watts
        self.show()

    def call(self, module, arguments):
        self.calls.append((module, arguments))
        if module == "node_meter_info":
            return self.own
        self._has_begun.set()
        # The probes read no meter themselves while the BMC is read.
        if arguments["settings"]["energy_meter"] == "none":
            assert self._has_ended.wait(60)
        self.now = self.start + self.seconds + 1
        site = probe({"score": metric([50])}, why_no_energy="the node's own reason")
        timeline = {"seconds": self.seconds + 1, "spans": {"site": [[1, self.seconds + 1]]}}
        return {"measured": {"probes": {"site": site, "io": probe({}, status="failed")}, "timeline": timeline}}

    def values(self, **variables):
        return resolve({**self.bmc.variables, **variables}).values

    def measure(self, **variables):
        self.show()
        measured = energy.run_probes(self.values(**variables), {"settings": {}}, self.call)
        assert (list(measured), measured["probes"]["io"]["metrics"]) == (["probes"], {})
        assert PASSWORD.strip() not in json.dumps([measured, self.calls])
        return measured["probes"]["site"]

    def find_meter(self, **variables):
        return energy.choose_meter(self.values(**variables), self.call).name


@pytest.fixture
def node(tmp_path, monkeypatch):
    with FakeBmc(None, tmp_path) as bmc:
        yield Node(bmc, monkeypatch)


def showing(node, **readings):
    node.show = lambda: node.bmc.show_environment(**{name: read() for name, read in readings.items()})


def figures(result):
    return [result.get("meter"), *(result["metrics"][name]["samples"][0] for name in ("joules", "watts"))]


def assert_only_the_energy_is_lost(result, words):
    assert (result["status"], list(result["metrics"]), "meter" in result) == ("ok", ["score"], False)
    assert words in result["why_no_energy"]


def test_the_older_power_resource_without_the_idle_time_around_the_run(node):
    result = node.measure()
    assert (figures(result), "why_no_energy" in result) == (["bmc:PowerConsumedWatts", 40_000, 400], False)
    assert result["metrics"]["work_per_joule"]["samples"] == [0.125]


def test_an_energy_counter_comes_before_power(node):
    showing(node, EnergyJoules=lambda: node.joules, PowerWatts=lambda: 1)
    assert figures(node.measure()) == ["bmc:EnergyJoules", 40_000, 400]


@pytest.mark.parametrize("lacking", [None, 0, "N/A"])
def test_power_comes_before_kilowatt_hours_and_a_counter_that_is_not_there(node, lacking):
    showing(node, EnergyJoules=lambda: lacking, EnergykWh=lambda: 1234, PowerWatts=lambda: node.watts)
    assert figures(node.measure()) == ["bmc:PowerWatts", 40_000, 400]


def test_a_counter_in_steps_of_a_watt_hour(node):
    node.bmc.power_control, node.seconds = None, 200
    showing(node, EnergykWh=lambda: node.joules // 3600 / 1000)
    assert figures(node.measure()) == ["bmc:EnergykWh", pytest.approx(80_000, rel=0.01), pytest.approx(400, rel=0.01)]


@pytest.mark.parametrize(
    ("field", "read", "words"),
    [
        ("EnergyJoules", lambda node: 5, "stood still"),
        ("PowerWatts", lambda node: 250, "stood still"),
        ("EnergyJoules", lambda node: node.joules // 18_000 * 18_000, "moved too seldom"),
        ("EnergyJoules", lambda node: node.joules - 10**9 * (node.now > 50), "ran backwards"),
        ("PowerWatts", lambda node: node.watts if node.now < 50 else None, "it gave no reading of PowerWatts"),
        ("PowerWatts", lambda node: None if 30 < node.now < 70 else node.watts, "unread for more than 30 s"),
    ],
)
def test_readings_that_say_nothing_of_the_run(node, field, read, words):
    showing(node, **{field: lambda: read(node)})
    assert_only_the_energy_is_lost(node.measure(), words)


def test_a_few_lost_readings_cost_nothing(node):
    showing(node, PowerWatts=lambda: None if node.now % 10 == 8 else node.watts)
    assert figures(node.measure()) == ["bmc:PowerWatts", 40_000, 400]


def test_a_short_run(node):
    node.seconds = 59
    assert_only_the_energy_is_lost(node.measure(), "too coarse for a run of less than 60 s")


def test_a_call_so_slow_that_the_run_cannot_be_placed_in_it(node):
    node.start = 40
    assert_only_the_energy_is_lost(node.measure(), "read during too little of the run")


def test_a_login_that_stops_working_is_not_tried_again(node):
    def change_the_password(_method):
        if node.now >= 20:
            node.bmc.password = "another"
            refused.append(node.now)

    refused, node.bmc.before_answer = [], change_the_password
    assert_only_the_energy_is_lost(node.measure(), "it refuses the login")
    assert refused == [20]


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda bmc: setattr(bmc, "password", "another"), "it refuses the login"),
        (lambda bmc: setattr(bmc, "uuid", UUID.replace("4c4c", "1111")), "which is not this node"),
        (lambda bmc: setattr(bmc, "power_control", None), "neither energy nor power"),
        (lambda bmc: bmc.chassis.update(ChassisType="Enclosure"), "holds this node alone"),
        (lambda bmc: bmc.chassis["Links"]["ComputerSystems"].append({"@odata.id": "/2"}), "holds this node alone"),
        (lambda bmc: bmc.power_control.pop(), "neither energy nor power"),
        (lambda bmc: setattr(bmc, "power_control", ["?"]), "not Redfish's"),
    ],
    ids=["password", "another machine", "no sensor", "enclosure", "shared", "processors only", "nonsense"],
)
def test_a_bmc_that_is_no_meter_of_this_node(node, spoil, words):
    spoil(node.bmc)
    node.show = lambda: None
    assert node.find_meter() is None
    result = node.measure()
    assert_only_the_energy_is_lost(result, words)
    assert result["why_no_energy"].startswith("the kernel shows no RAPL counter. The BMC at https://127.0.0.1")


@pytest.mark.parametrize("variables", [{"bmc_url": None}, {"bmc_password": None}, {"energy_meter": "rapl"}])
def test_a_bmc_is_asked_only_with_credentials_and_if_the_site_allows_it(node, variables):
    asked = []
    node.bmc.before_answer = asked.append
    assert (node.find_meter(**variables), "meter" in node.measure(**variables), asked) == (None, False, [])


def test_the_nodes_own_meter_comes_first(node):
    assert node.find_meter() == "bmc:PowerConsumedWatts"
    asked, node.own = [], {**NO_OWN_METER, "meter": "rapl:package"}
    node.bmc.before_answer = asked.append
    node.measure()
    assert (node.calls[-1][1]["settings"], node.find_meter(), asked) == ({"energy_meter": "auto"}, "rapl:package", [])


def test_without_a_bmc_the_probes_cost_one_call(node):
    node.measure(bmc_url=None)
    assert [module for module, _arguments in node.calls] == ["node_probe_info"]
