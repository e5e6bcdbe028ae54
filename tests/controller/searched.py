"""The space of a made-up server, and a search of it against a made-up benchmark."""

import json
import random

from plugins.module_utils.drivers.schedulers import drain
from plugins.module_utils.host.topology import CPU
from plugins.module_utils.operations.facts import read_facts
from plugins.module_utils.operations.pins import read_pins, request_for
from plugins.module_utils.policy.variables import for_hardware, site_paths
from plugins.plugin_utils.search import records, space
from plugins.plugin_utils.search.answer import conclude
from plugins.plugin_utils.search.results import Finished
from plugins.plugin_utils.search.strategy import next_run
from plugins.plugin_utils.site_variables import read_policy

from .fake_fleet import prefixed


def with_clocks(node):
    node.add_power_drivers()
    files = {"intel_pstate/no_turbo": 0, "intel_pstate/max_perf_pct": 100, "intel_pstate/min_perf_pct": 20}
    files |= {"intel_uncore_frequency/die0/max_freq_khz": 2400000, "intel_uncore_frequency/die0/min_freq_khz": 1800000}
    files |= {f"cpu{cpu}/cpufreq/scaling_max_freq": 3500000 for cpu in node.machine.cpus}
    for path, value in files.items():
        node.machine.write(f"{CPU}/{path}", value)
    return node


def space_of(node, search=None, **variables):
    """Through JSON, as the search's journal keeps it."""
    site = read_policy(prefixed(**{"scheduler": "none", "search": search, **variables}), lambda written: written)
    facts = read_facts(node, drain.settings_of(site.values), site_paths(site))
    policy = for_hardware(site, facts)
    request = request_for(policy.values, facts, None)
    facts["pins"] = read_pins(node, request) if request else {}
    made = space.make_space(policy, facts)
    assert space.from_json(json.loads(json.dumps(space.to_json(made)))) == made
    return made


def words_of(made):
    return {choice.name: list(choice.words) for choice in made.choices}


def won_by(made, winner, written=None, **fields):
    runs = [records.Run(winner, "n1", "boot", records.CONFIRM, records.MEASURED, 1.1)]
    gain = records.Estimate(0.1, 0.08, 0.12)
    answer = records.Answer(winner, winner, (4, 4), gain, gain, None, ())
    problem = records.Problem(space.factors_of(made), 12, seed=1)
    return Finished(made, problem, runs, answer, 0, None, "a server", written or {})._replace(**fields)


def search(made, benchmark, node="n1", meter=None, **problem):
    """The benchmark gives a candidate's variables a speed and watts, or an outcome and its detail."""
    problem, noise = records.Problem(space.factors_of(made), **{"budget": 48, "seed": 1, **problem}), random.Random(1)
    runs, booted, reboots = [], (0,) * len(made.choices), 0
    while order := next_run(problem, runs, [], node, booted):
        result = benchmark(space.variables_of(made, order.candidate))
        if result[0] != records.REFUSED:
            pairs = zip(made.choices, booted, order.candidate, strict=True)
            reboots += any(choice.needs_boot and before != now for choice, before, now in pairs)
            booted = order.candidate
        run = records.Run(order.candidate, node, f"boot {reboots}", order.phase, records.MEASURED)
        if isinstance(result[0], str):
            runs.append(run._replace(outcome=result[0], detail=result[1]))
        else:
            speed, watts = (figure * noise.gauss(1, 0.005) for figure in result)
            runs.append(run._replace(speed=speed, watts=watts if meter else None))
    return Finished(made, problem, runs, conclude(problem, runs), reboots, meter, "2 x Xeon Gold 6248, 192 GiB", {})
