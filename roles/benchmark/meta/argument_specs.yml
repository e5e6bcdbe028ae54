---
# 'make docs' writes this file from tools/reference.yml and the table of settings.
# The entry point 'variables' is for ansible-doc alone. The collection checks the values itself.
argument_specs:
  variables:
    short_description: Measure a node, and gate a change on the result
    description:
      - Runs the probes on the planned job CPUs, writes the results to C(HOST.json), and compares
        them with the node's saved baseline. It changes nothing on the node. C(tune-worker.yml)
        uses its other task files as the gate.
    options:
      node_tuning_gate_metrics:
        type: list
        elements: str
        default: []
        description:
          - The metrics that decide, in the gate and against a baseline, such as C(site.score)
            or C(syscalls.null_ns). The default is C(site.score) where there is a benchmark
            command, and otherwise C(bandwidth.triad_mb_s) and C(throughput.compute). To judge
            by energy, name C(site.work_per_joule).
      node_tuning_gate_tolerance:
        type: str
        default: 5%
        description:
          - The change that still counts as the same, as a share with its sign.
      node_tuning_gate_drift:
        type: str
        default: 3%
        description:
          - How much a node's speed varies by itself from one boot to the next, as a standard
            deviation. It is a share with its sign.
      node_tuning_probes:
        type: list
        elements: str
        default: []
        description:
          - The probes to run, from C(fragmentation), C(noise), C(numa), C(bandwidth), C(hugepages),
            C(syscalls), C(messaging), C(throughput), C(accounting), C(io) and C(site). By default
            C(benchmark.yml) runs the first nine, and an audit C(bandwidth), C(syscalls) and
            C(throughput). Both add C(io) and C(site) where those are set up. The gate runs
            these and the probes of its metrics.
      node_tuning_probe_repeats:
        type: int
        default: 3
        description:
          - How often C(benchmark.yml) and an audit run each probe.
          - It takes a number from 1 to 100.
      node_tuning_probe_timeout:
        type: int
        default: 120
        description:
          - How many seconds one run of one built-in probe may take.
      node_tuning_probe_memory:
        type: str
        default: 50%
        description:
          - The most memory that a probe may take, as a size or as a share of what jobs could
            have now.
      node_tuning_probe_path:
        type: path
        description:
          - A directory on the node for the C(io) probe, such as one on the shared file system.
      node_tuning_probe_compiler:
        type: str
        description:
          - The command on the controller that builds the timing program for this node. The
            default is C(cc), or the GNU cross compiler for another architecture.
      node_tuning_probe_program:
        type: path
        description:
          - A timing program on the controller that is already built. No compiler is then needed.
      node_tuning_noise_seconds:
        type: int
        default: 2
        description:
          - How many seconds one run of the noise probe takes.
          - It takes a number from 1 to 3600.
      node_tuning_noise_sync_us:
        type: int
        default: 1000
        description:
          - The microseconds between synchronisations of the job whose slowdown is projected.
          - It takes a number from 1 to 1000000000.
      node_tuning_noise_nodes:
        type: int
        default: 1000
        description:
          - How many nodes the job has whose slowdown is projected.
          - It takes a number from 1 to 1000000000.
      node_tuning_benchmark_command:
        type: str
        description:
          - The site's own benchmark, as a shell command. It runs on the job CPUs, as the user
            that Ansible becomes.
      node_tuning_benchmark_score:
        type: str
        description:
          - A regular expression with one group, which finds the score in the command's output.
            The last match counts. The default is a line with a number alone.
      node_tuning_benchmark_better:
        type: str
        choices:
          - higher
          - lower
        default: higher
        description:
          - Which score of the site's benchmark is the better one.
      node_tuning_benchmark_timeout:
        type: int
        default: 3600
        description:
          - How many seconds one run of the site's benchmark may take.
          - It takes a number from 1 to 1000000.
      node_tuning_energy_meter:
        type: str
        choices:
          - auto
          - rapl
          - hwmon
          - bmc
          - none
        default: auto
        description:
          - Where the probes read energy. C(auto) takes the first that works of C(rapl), C(hwmon)
            and C(bmc), and asks a BMC only if C(node_tuning_bmc_url) is set. C(none) reads
            no meter.
      node_tuning_save_baseline:
        type: bool
        default: false
        description:
          - Whether C(benchmark.yml) replaces the node's baseline with this run. A first run
            is always saved.
      node_tuning_baseline_dir:
        type: path
        description:
          - The directory on the controller that holds the baselines. The default is C(baselines)
            in the report directory.
      node_tuning_report_dir:
        type: path
        default: reports
        description:
          - The directory on the controller that gets one C(HOST.json) for each node.
