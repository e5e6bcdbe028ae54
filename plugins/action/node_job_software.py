# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The module, with a lost node counted as failed in a rollout."""

from ..plugin_utils.action import ModuleAction


class ActionModule(ModuleAction):
    pass
