# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Run a module, with an unreachable node counted as failed in a rollout. meta/runtime.yml sends others here too."""

from ..plugin_utils.action import ModuleAction


class ActionModule(ModuleAction):
    pass
