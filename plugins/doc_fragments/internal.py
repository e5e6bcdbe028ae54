# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Marks a module as internal, for its readers and for the reference's generator."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
notes:
  - This module is internal. It is one step of the collection's roles and playbooks, so use those in your own plays.
"""
