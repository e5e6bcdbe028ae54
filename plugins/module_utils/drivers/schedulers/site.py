"""A site's own commands, in place of some or all of a scheduler's."""

from typing import Dict, Optional

from ...common import PREFIX
from ...host.tree import Host
from ...state.files import SchedulerSettings
from .scheduler import JobsLeft, NoAnswer, Offer, Scheduler, Share, Status, Terms

COMMANDS = ("state_command", "drain_command", "resume_command")
# Closed, empty and up.
_STATES = {
    "open": (False, False, True),
    "draining": (True, False, True),
    "drained": (True, True, True),
    "down": (False, False, False),
}


class Unscheduled(Scheduler):
    """There is nobody to tell, so draining only waits for the jobs' slice to empty."""

    remembers_closing = False

    def status(self) -> Status:
        return Status(False, True, True, None, "no scheduler")

    def close(self, reason: str) -> None:
        pass

    def reopen(self, earlier_reason: str) -> None:
        pass

    def read_offer(self) -> Offer:
        return {}

    @staticmethod
    def terms(share: Share, offer: Optional[Offer]) -> Terms:
        return Terms([], [])


class SiteCommands(Unscheduled):
    def __init__(self, host: Host, node: str, commands: SchedulerSettings, known: Scheduler) -> None:
        super().__init__(host, node)
        self._commands, self._known = commands, known
        self.name, self.units, self.daemon = known.name, known.units, known.daemon
        self.remembers_closing = known.remembers_closing or not known.name

    def _run(self, command: str, reason: str = "") -> str:
        variables = [f"NODE_TUNING_NODE={self.node}", f"NODE_TUNING_REASON={reason}"]
        return self.ask(["env", *variables, "sh", "-c", str(self._commands.get(command))], shown=PREFIX + command)

    def status(self) -> Status:
        if not self._commands["state_command"]:
            return self._known.status()
        state, *reason = self._run("state_command").split() or [""]
        if state.lower() not in _STATES:
            raise NoAnswer(f"{PREFIX}state_command printed '{state[:60]}', and not one of {', '.join(_STATES)}")
        return Status(*_STATES[state.lower()], " ".join(reason) or None, state)

    def close(self, reason: str) -> None:
        if self._commands["drain_command"]:
            self._run("drain_command", reason)
        else:
            self._known.close(reason)

    def reopen(self, earlier_reason: str) -> None:
        if self._commands["resume_command"]:
            self._run("resume_command")
        else:
            self._known.reopen(earlier_reason)

    def read_offer(self) -> Offer:
        return self._known.read_offer()

    def read_gres(self) -> Offer:
        return self._known.read_gres()

    def set_feature(self, name: str, is_present: bool) -> None:
        self._known.set_feature(name, is_present)

    def read_jobs(self) -> Dict[str, JobsLeft]:
        return self._known.read_jobs()
