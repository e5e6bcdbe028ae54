"""Store what a search has found."""

import json

from ...module_utils.common import PREFIX
from ...module_utils.host.tree import Host
from ...module_utils.state.changes import replace_file
from .. import documents
from .finished import Finished
from .records import REFUSED
from .space import describe, variables_of

__all__ = ["Finished", "write_results"]


def write_results(report_dir: str, finished: Finished) -> str:
    folder = documents.path_for(report_dir, "search").with_suffix("")
    policy = variables_of(finished.space, finished.answer.winner)
    gain = dict(zip(("gain", "gain_low", "gain_high"), (policy and finished.answer.gain) or (0, 0, 0), strict=True))
    runs = sum(run.outcome != REFUSED for run in finished.runs)
    with documents.exclusive(folder):
        documents.write(folder / "result.json", {"policy": policy, **gain, "runs": runs, "reboots": finished.reboots})
        text = json.dumps({PREFIX + name: value for name, value in policy.items()})
        replace_file(Host(), str(folder / "policy.yml"), text.encode())
    return f"The best is {describe(finished.space, finished.answer.winner)}."
