"""How often the gate errs, on seeded pairs of measurements."""

import random

from plugins.module_utils.policy.variables import resolve
from plugins.plugin_utils.significance import WORSE, judge

PAIRS, NOISE = 1000, 0.05
# Each way in which a result can be 20% slower, as the factor on its metric.
SLOWER = (("higher", 0.8), ("higher", 1 / 1.2), ("lower", 1.2), ("lower", 1.25))


def worse_share(better: str, factor: float) -> float:
    """With the default repeats and tolerance."""
    values, generator = resolve({}).values, random.Random(1)

    def samples(mean: float) -> list[float]:
        return [generator.gauss(mean, mean * NOISE) for _ in range(values["gate_repeats"])]

    verdicts = [judge(samples(1), samples(factor), better, values["gate_tolerance"]).verdict for _ in range(PAIRS)]
    return verdicts.count(WORSE) / PAIRS


def main() -> None:
    for better, factor in (("higher", 1.0), ("lower", 1.0), *SLOWER):
        target = "at most 2%" if factor == 1 else "at least 95%"
        print(
            f"gate, {better} is better, times {factor:.3f}: {worse_share(better, factor):.1%} worse (target: {target})"
        )


if __name__ == "__main__":
    main()
