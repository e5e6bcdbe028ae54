"""node_tuning_presets: named settings that one job may ask for."""

from ..settings import table

# Each needs no boot, is undone by writing the old value back, and guards nothing. Pages that ksm has merged stay merged
# after the job, and tell one process of another's memory. sysctl and sysfs could name anything.
PRESET_VARIABLES = (*(name for name in table.WITH_VARIABLES if name != "ksm"), "idle_latency_us")
