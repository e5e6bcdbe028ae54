"""Every container here is unprivileged, and only the build has a network."""

import ssl
import subprocess

import pytest
from worker import PROJECT, one_line

from lab.containers import container_image

BASE, IMAGE = "hpc-node-tuning-lab:engines-base", "hpc-node-tuning-lab:engines"
# A site's repository, with its policy and the playbook that ansible-pull looks for.
SITE = """git init --quiet /site && cd /site
echo '- import_playbook: hpc.node_tuning.tune_worker' > local.yml
echo 'localhost ansible_connection=local ansible_become=false node_tuning_thp=never' > hosts
git add . && git -c user.name=lab -c user.email=lab commit --quiet --message=Policy
"""


def inside(script, *options):
    command = ["docker", "run", "--rm", "--network=none", *options, IMAGE, "sh", "-ec", script]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    assert done.returncode == 0, done.stdout
    return one_line(done.stdout)


@pytest.fixture(scope="module", autouse=True)
def image(tmp_path_factory):
    """With this machine's certificates, since a site's package mirror may have its own."""
    base, context = tmp_path_factory.mktemp("base"), tmp_path_factory.mktemp("context")
    trusted = ssl.create_default_context().get_ca_certs(binary_form=True)
    (base / "ca.pem").write_text("".join(map(ssl.DER_cert_to_PEM_cert, trusted)))
    (base / "Dockerfile").write_text(f"FROM {container_image('engines')}\nCOPY ca.pem /\nENV PIP_CERT=/ca.pem\n")
    subprocess.run(["docker", "build", "--tag", BASE, base], check=True)
    build = ["ansible-builder", "build", "--container-runtime=docker", "--extra-build-cli-args=--network=host"]
    options = [f"--build-arg=EE_BASE_IMAGE={BASE}", f"--context={context}", f"--tag={IMAGE}", "-v3"]
    subprocess.run([*build, *options], cwd=PROJECT, check=True)
    yield
    subprocess.run(["docker", "image", "rm", IMAGE, BASE], check=True)


def test_ansible_runner_surveys_and_measures_as_awx_would():
    output = inside("""mkdir -p /tmp/run/inventory /tmp/run/project; cd /tmp/run
echo 'n[1:4] ansible_connection=local ansible_become=false node_tuning_profile=none' > inventory/hosts
echo '- import_playbook: hpc.node_tuning.rollout' > project/rollout.yml
ansible-runner run . --playbook rollout.yml --forks 4
ansible-playbook -i inventory -l n1 hpc.node_tuning.audit -e 'node_tuning_audit_speed=true node_tuning_probes=syscalls'
python3 -c 'import json; print("probe", json.load(open("reports/n1.json"))["probes"]["syscalls"]["status"])'""")
    assert "complies: 4" in output
    assert "Complete." in output
    assert output.endswith(("probe ok", "probe busy"))


def test_ansible_pull_stores_the_policy_and_a_second_pull_changes_nothing():
    pull = "ansible-pull --url=/site --directory=/checkout --inventory=/checkout/hosts"
    output = inside(f"{SITE}\n{pull}\n{pull}\ngrep never /var/lib/node-tuning/generations/base.json", "--user=0")
    first, second = output.split("PLAY RECAP")[1:]
    assert ("changed=0" in first.partition("Starting")[0], "changed=0" in second) == (False, True)
