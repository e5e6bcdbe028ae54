from job_presets import PresetsUnderSlurm


class TestPresets(PresetsUnderSlurm):
    release = "26.05"
