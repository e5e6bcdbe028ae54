"""These share one guest, and run in order."""

from worker import DEMO_POLICY

# throughput-performance sets 10, and partitioned 0.
SWAPPINESS = "cat /proc/sys/vm/swappiness"
WAIT_FOR_TUNED = f"timeout 600 sh -c 'until [ $({SWAPPINESS}) = 10 ]; do sleep 2; done'"
RIVAL = "[main]\ninclude=throughput-performance\n[vm]\ntransparent_hugepages=never"


def test_a_real_conflict_is_named_before_any_change(worker):
    worker.out(f"mkdir /etc/tuned/profiles/rival && echo '{RIVAL}' > /etc/tuned/profiles/rival/tuned.conf")
    worker.out("echo rival > /etc/tuned/active_profile; echo manual > /etc/tuned/profile_mode; systemctl enable tuned")
    assert "sets vm/transparent_hugepages=never" in worker.play(**DEMO_POLICY, succeeds=False)
    assert worker.run("test -e /usr/bin/node-tuning").rc == 1


def test_living_with_it_survives_its_restart(worker):
    worker.out("systemctl start tuned && tuned-adm profile throughput-performance")
    worker.play(**DEMO_POLICY, tuned="coexist")
    worker.out(f"systemctl restart tuned && {WAIT_FOR_TUNED} && sleep 20")
    assert worker.out("tuned-adm active") == "Current active profile: throughput-performance"
    worker.assert_partitioned()


def test_replacing_it_survives_its_restart_and_a_reboot(worker):
    worker.play(**DEMO_POLICY, tuned="replace")
    assert worker.boots() == 2
    for disturb in (lambda: worker.out("systemctl restart tuned && sleep 20"), worker.guest.reboot):
        disturb()
        assert not worker.host.service("tuned").is_running
        assert worker.out(SWAPPINESS) == "0"
        worker.assert_partitioned()


def test_a_condition_that_was_edited_away_holds_again_after_a_run(worker):
    worker.out("sed -i /^Condition/d /etc/systemd/system/tuned.service.d/90-node-tuning.conf; systemctl daemon-reload")
    worker.play(**DEMO_POLICY, tuned="replace")
    worker.out("systemctl start tuned")
    assert not worker.host.service("tuned").is_running


def test_it_comes_back_when_it_is_no_longer_replaced(worker):
    worker.play(**DEMO_POLICY, tuned="coexist")
    worker.out(WAIT_FOR_TUNED)
    assert worker.verify() == (0, {})
