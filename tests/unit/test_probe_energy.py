"""The energy that probes record from a node's own meter, on made-up trees and by a made-up clock."""

import os
import threading
from types import SimpleNamespace

import pytest

from plugins.module_utils.host import meters
from plugins.module_utils.host.tree import Output
from plugins.module_utils.operations.probes import energy, suite
from plugins.module_utils.operations.probes.launcher import Launcher
from plugins.module_utils.operations.probes.results import Measurement
from plugins.module_utils.policy.variables import resolve

from .meter_tree import HWMON, POWERCAP, Counter, add_hwmon, add_two_sockets, add_zone
from .test_probe_session import node

__all__ = ["node"]
ACPI_POWER = f"{HWMON}/hwmon0/device/power1_average"


class Clock:
    """Time passes only in a benchmark's steps, and the sampler reads once after each."""

    def __init__(self):
        self.now, self.readers = 0.0, []
        self._is_due, self._has_read = threading.Semaphore(0), threading.Semaphore(0)
        self._has_ended, self._has_waited = False, False

    def event(self):
        self._has_ended = self._has_waited = False
        return self

    def wait(self, _seconds):
        if self._has_waited:
            self._has_read.release()
        self._has_waited = True
        self.readers.append(os.sched_getaffinity(0))
        self._is_due.acquire()
        return self._has_ended

    def set(self):
        self._has_ended = True
        self._is_due.release()

    def tick(self, seconds=1, is_sampled=True):
        self.now += seconds
        if is_sampled:
            self._is_due.release()
            assert self._has_read.acquire(timeout=60)


@pytest.fixture
def clock(monkeypatch):
    made = Clock()
    monkeypatch.setattr(energy, "time", SimpleNamespace(monotonic=lambda: made.now))
    monkeypatch.setattr(energy, "threading", SimpleNamespace(Event=made.event, Thread=threading.Thread))
    return made


@pytest.fixture
def benchmark(node, clock, monkeypatch):
    def run(work, **variables):
        def launch(_launcher, argv, *limits, site_variables=None):
            if site_variables is None:
                return node.answer(argv, *limits)
            work()
            return Output(0, "50\n")

        monkeypatch.setattr(Launcher, "run", launch)
        return node.probe("site", benchmark_command="run", **variables)

    return run


def drawing(clock, counters, watts, seconds, step=1):
    def work():
        for _step in range(seconds // step):
            for counter, power in zip(counters, watts):
                counter.add(power * step)
            clock.tick(step)

    return work


def samples(result):
    return {name: metric["samples"] for name, metric in result["metrics"].items()}


def assert_only_the_energy_is_lost(result, words):
    assert (result["status"], samples(result), "meter" in result) == ("ok", {"score": [50]}, False)
    assert words in result["why_no_energy"]


def test_two_sockets_and_their_memory_across_a_wrap(node, clock, benchmark):
    counters = add_two_sockets(node.machine)
    result = benchmark(drawing(clock, counters, [200, 30, 150, 20], 5), repeats=2)
    assert (result["meter"], "why_no_energy" in result) == ("rapl:package+dram", False)
    assert samples(result) == {
        "score": [50, 50],
        "joules": [2000, 2000],
        "watts": [400, 400],
        "work_per_joule": [0.125, 0.125],
    }
    assert node.measured["timeline"] == {"seconds": 10, "spans": {"site": [[0, 5], [5, 10]]}}


def test_an_hour_in_which_every_counter_wraps_several_times(node, clock, benchmark):
    counters = add_two_sockets(node.machine)
    result = benchmark(drawing(clock, counters, [350, 60, 340, 50], 3600, step=20))
    assert all(power * 3600e6 > 2 * counter.wraps_at for power, counter in zip([350, 60, 340, 50], counters))
    assert samples(result)["joules"] == [800 * 3600]


def test_a_score_that_is_a_time_does_not_turn_the_energy_metrics_round(node, clock, benchmark):
    result = benchmark(drawing(clock, add_two_sockets(node.machine), [25] * 4, 2), benchmark_better="lower")
    better = {name: metric["better"] for name, metric in result["metrics"].items()}
    assert better == {"score": "lower", "joules": "lower", "watts": "lower", "work_per_joule": "higher"}
    assert samples(result)["work_per_joule"] == [pytest.approx(1 / 50 / 100)]


def test_zones_that_overlap_a_package_are_not_counted(node, clock, benchmark):
    zones = {
        "intel-rapl:0": "package-0",
        "intel-rapl:0:0": "core",
        "intel-rapl:0:1": "uncore",
        "intel-rapl:0:2": "dram",
        "intel-rapl:1": "psys",
        "intel-rapl-mmio:0": "package-0",
        "intel-rapl-mmio:0:0": "dram",
    }
    counters = [add_zone(node.machine, *zone) for zone in zones.items()]
    assert samples(benchmark(drawing(clock, counters, [100, 70, 5, 8, 150, 100, 8], 2)))["watts"] == [108]


@pytest.mark.parametrize(("vendor", "watts"), [("GenuineIntel", 400), ("AuthenticAMD", 200)])
def test_intels_dies_have_counters_of_their_own_and_amds_repeat_the_packages(node, clock, benchmark, vendor, watts):
    node.machine.write("proc/cpuinfo", f"processor : 0\nvendor_id : {vendor}")
    counters = [add_zone(node.machine, f"intel-rapl:{n}", f"package-{n // 2}-die-{n % 2}") for n in range(4)]
    result = benchmark(drawing(clock, counters, [100] * 4, 2))
    assert (result["meter"], samples(result)["watts"]) == ("rapl:package", [watts])


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it needs two CPUs")
def test_the_sampler_alone_keeps_off_the_measured_cpus(node, clock):
    counters, own = add_two_sockets(node.machine), os.sched_getaffinity(0)
    with energy.Recorder(node, "auto").run_of("site", [max(own)]):
        drawing(clock, counters, [1] * 4, 1)()
    assert (clock.readers[0], os.sched_getaffinity(0)) == (own - {max(own)}, own)


@pytest.mark.parametrize(("seconds", "joules"), [(2, [400]), (31, None)])
def test_no_meter_is_read_during_the_noise_probe(node, clock, monkeypatch, seconds, joules):
    counters = add_two_sockets(node.machine)

    def noise(_session):
        for counter in counters:
            counter.add(100)
        clock.tick(seconds, is_sampled=False)
        return Measurement({"rate": 0.1}, {})

    monkeypatch.setitem(suite.PROBES, "noise", noise)
    result = node.probe("noise")
    assert (clock.readers, samples(result).get("joules"), samples(result)["rate"]) == ([], joules, [0.1])
    assert ("would add noise" in result.get("why_no_energy", "")) == (joules is None)


def test_sixteen_sockets_whose_zones_the_kernel_numbers_in_hexadecimal(node, clock, benchmark):
    counters = [add_zone(node.machine, f"intel-rapl:{n:x}", f"package-{n}") for n in range(16)]
    counters.append(add_zone(node.machine, "intel-rapl:f:0", "dram"))
    assert samples(benchmark(drawing(clock, counters, [100] * 16 + [7], 2)))["watts"] == [1607]


@pytest.mark.parametrize("joules", [-1, -20000])
def test_a_rapl_counter_that_falls_without_a_wrap(node, clock, benchmark, joules):
    counters = add_two_sockets(node.machine)
    counters[0].add(20020)
    result = benchmark(drawing(clock, counters, [joules, 10, 100, 10], 1))
    assert_only_the_energy_is_lost(result, "intel-rapl:0/energy_uj ran backwards")


def test_one_socket_that_stands_still(node, clock, benchmark):
    result = benchmark(drawing(clock, add_two_sockets(node.machine), [100, 10, 0, 10], 3))
    assert_only_the_energy_is_lost(result, "intel-rapl:1/energy_uj stood still")


def test_a_counter_that_stops_in_mid_run(node, clock, benchmark):
    counters = add_two_sockets(node.machine)
    parts = [drawing(clock, counters, watts, 20) for watts in ([100] * 4, [0, 100, 100, 100])]
    assert_only_the_energy_is_lost(benchmark(lambda: [part() for part in parts]), "intel-rapl:0/energy_uj stood still")


def test_a_counter_that_goes_in_mid_run(node, clock, benchmark):
    counters = add_two_sockets(node.machine)

    def work():
        drawing(clock, counters, [100] * 4, 2)()
        node.machine.remove(counters[3].path)

    assert_only_the_energy_is_lost(benchmark(work), "intel-rapl:1:0/energy_uj cannot be read")


def test_a_pause_in_which_a_wrap_could_hide(node, clock, benchmark):
    result = benchmark(drawing(clock, add_two_sockets(node.machine), [100] * 4, 700, step=700))
    assert_only_the_energy_is_lost(result, "went unread for more than 30 s")


def test_one_bad_repeat_leaves_no_figure_of_the_others(node, clock, benchmark):
    counters = add_two_sockets(node.machine)
    powers = iter([100, 0, 100])
    result = benchmark(lambda: drawing(clock, counters, [next(powers)] * 4, 2)(), repeats=3)  # noqa: PLW0108
    assert samples(result) == {"score": [50] * 3}


def test_a_counter_that_only_root_may_read_stays_so(node, benchmark, monkeypatch):
    path = node.path(add_two_sockets(node.machine)[0].path)
    os.chmod(path, 0o400)
    read = node.read_bytes
    monkeypatch.setattr(node, "read_bytes", lambda name: None if name.endswith("/energy_uj") else read(name))
    assert_only_the_energy_is_lost(benchmark(lambda: None), "only root may read it, so run with become")
    assert os.stat(path).st_mode & 0o777 == 0o400


def test_the_sensors_of_a_gpu_a_disk_and_a_battery_are_not_the_nodes(node, benchmark):
    add_hwmon(node.machine, "hwmon0", "amdgpu", power1_average=250_000_000)
    add_hwmon(node.machine, "hwmon1", "i915", energy1_input=5)
    add_hwmon(node.machine, "hwmon2", "nvme", power1_input=9_000_000)
    add_hwmon(node.machine, "hwmon3", "power_meter", power1_average=9_000_000, power1_is_battery=1)
    assert_only_the_energy_is_lost(benchmark(lambda: None), "no RAPL counter; hwmon has no meter of the whole node")


def amd_energy(machine):
    labels = ["Ecore000", "Ecore001", "Esocket0", "Esocket1"]
    add_hwmon(machine, "hwmon2", "amd_energy", **{f"energy{n}_label": label for n, label in enumerate(labels, 1)})
    return [Counter(machine, f"{HWMON}/hwmon2/energy{n}_input", 10**12) for n in range(1, 5)]


def test_amd_energy_counts_sockets_and_not_cores(node, clock, benchmark):
    result = benchmark(drawing(clock, amd_energy(node.machine), [5, 5, 120, 130], 4))
    assert (result["meter"], samples(result)["joules"]) == ("hwmon:amd_energy", [1000])


def test_a_counter_without_a_range_does_not_wrap(node, clock, benchmark):
    result = benchmark(drawing(clock, amd_energy(node.machine), [5, 5, 120, -130], 1))
    assert_only_the_energy_is_lost(result, "energy4_input ran backwards")


def acpi_meter(node, clock, watts, interval_ms=1000):
    """The node idles at 100 W, and then draws each of these for a second."""
    add_hwmon(node.machine, "hwmon0/device", "power_meter", power1_average=10**8, power1_average_interval=interval_ms)

    def work():
        for power in watts:
            node.machine.write(ACPI_POWER, power * 10**6)
            clock.tick()

    return work


def test_an_acpi_power_meter_is_summed_over_time(node, clock, benchmark):
    result = benchmark(acpi_meter(node, clock, [300] * 10 + [500] * 10))
    assert (result["meter"], samples(result)["joules"]) == ("hwmon:power_meter", [200 + 9 * 300 + 400 + 9 * 500])


@pytest.mark.parametrize(
    ("watts", "interval_ms", "words"),
    [
        ([300] * 9, 50, "too coarse for a run of less than 10 s"),
        ([300] * 20, 300_000, "too coarse for a run of less than 3000 s"),
        ([100] * 20, 1000, "stood still"),
        ([300, 0] * 10, 1000, "showed no power"),
    ],
)
def test_power_readings_that_say_nothing_of_the_run(node, clock, benchmark, watts, interval_ms, words):
    assert_only_the_energy_is_lost(benchmark(acpi_meter(node, clock, watts, interval_ms)), words)


def test_several_acpi_meters_are_not_added_up(node, benchmark):
    for directory in ("hwmon0", "hwmon1"):
        add_hwmon(node.machine, directory, "power_meter", power1_average=10**8)
    assert_only_the_energy_is_lost(benchmark(lambda: None), "2 ACPI power meters, which may overlap")


def test_rapl_comes_first_unless_the_site_chooses(node):
    add_two_sockets(node.machine)
    add_hwmon(node.machine, "hwmon0", "power_meter", power1_average=10**8)
    found = [meters.describe(node, wanted)["meter"] for wanted in ("auto", "rapl", "hwmon", "bmc", "none")]
    assert found == ["rapl:package+dram", "rapl:package+dram", "hwmon:power_meter", None, None]
    node.machine.remove(f"{POWERCAP}/intel-rapl:1/energy_uj")
    assert [meters.describe(node, wanted)["meter"] for wanted in ("auto", "rapl")] == ["hwmon:power_meter", None]


def test_settings_of_the_first_release_name_no_meter(node):
    settings = {name: value for name, value in resolve({}).values.items() if name != "energy_meter"}
    assert suite.run_probes(node, "probe", ["bandwidth"], "2-7", 1, settings)["probes"]["bandwidth"]["status"] == "ok"
