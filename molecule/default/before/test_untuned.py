from worker import DEMO_POLICY

DISK = "/boot /etc /usr /var/lib /opt /srv"


def test_a_capture_gives_the_live_plan(worker):
    worker.assert_capture_gives_the_live_plan(DEMO_POLICY)


def test_check_mode_leaves_the_disk_as_it_was(worker):
    before = worker.files(DISK)
    output = worker.play("--check", "--diff", **DEMO_POLICY)
    assert "+menuentry 'Debian GNU/Linux, tuned" in output
    assert "The node would reboot." in output
    assert worker.files(DISK) == before
    assert worker.run("test -e /run/node-tuning").rc == 1
    (worker.scratch / "executions-before").write_text(str(worker.module_executions()))


def test_the_untuned_guest_has_threads_on_the_job_cpus(worker):
    user, kernel = worker.threads_allowed_on({2, 3, 4, 5, 6, 7})
    assert "systemd" in user
    assert "kswapd1" in kernel
