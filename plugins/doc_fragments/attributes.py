# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Documentation that several modules share."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
attributes:
  check_mode:
    description: Reports what would change, and writes nothing.
    support: full
"""

    GENERATION = r"""
options:
  generation:
    description: The C(plan.generation) that M(hpc.node_tuning.node_plan) returned.
    type: dict
    required: true
"""

    PLANNED = r"""
options:
  planned:
    description: The result of M(hpc.node_tuning.node_plan).
    type: dict
    required: true
"""

    SCHEDULER = r"""
options:
  scheduler:
    description:
      - With this, the node's scheduler is asked about it too.
      - It holds the variables C(scheduler), C(scheduler_node), C(state_command), C(drain_command) and
        C(resume_command), without their prefix.
    type: dict
  settings:
    description: Further files under C(/proc/sys) and C(/sys), with wildcards, whose values go into the facts.
    type: list
    elements: str
    default: []
"""
