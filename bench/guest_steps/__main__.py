"""Run one step by its name, and print its result as JSON."""

import json
import sys

from .fragmentation import daemon, epilog, fragmentation, job, share
from .interruptions import interruptions, why

_STEPS = {step.__name__: step for step in (daemon, epilog, fragmentation, job, share, interruptions, why)}
print(json.dumps(_STEPS[sys.argv[1]]()))
