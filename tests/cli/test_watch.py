"""`watch` around other people's commands."""

import json
import signal
import sys
from pathlib import Path

from harness import Background, codes, error_of, run, status_of, wait_for

PRELUDE = """
import os, pathlib, signal, sys, time
starts = pathlib.Path("starts")
start = len(starts.read_text()) if starts.exists() else 0
starts.write_text("x" * (start + 1))
def log(*steps, loss=None):
    for step in steps:
        print(f"INFO:tensorflow:Step {step} per-step time 0.010s loss={loss or 1000 / step:.3f}")
"""


def watch(folder, script, *flags):
    prelude = f"import os; os.chdir({str(folder)!r})\n{PRELUDE}"
    return ["watch", "--json", f"--model_dir={folder}", *flags, "--", sys.executable, "-c", prelude + script]


def watched(*arguments, code):

    ended = run(*watch(*arguments), code=code)
    return json.loads(ended.stdout), ended.stderr


def test_it_passes_the_output_on_from_a_terminal_and_keeps_the_status(tmp_path):
    ended = run("watch", "--model_dir", tmp_path, "--", "sh", "-c", 'test -t 1 && echo "$0"', "--a-b=$(false)")
    assert ended.stdout == "--a-b=$(false)\n"
    status, _ = watched(tmp_path, "log(100, 200)", "--total-steps=200", code=0)
    assert (status["verdict"], status["step"]) == ("finished", 200)
    status, _ = watched(tmp_path, "log(100); sys.exit(3)", code=1)
    assert (status["summary"], status_of(tmp_path)["verdict"]) == ("the command exited with 3", "stopped")
    assert "no-such-trainer" in error_of("watch", "--model_dir", tmp_path, "--", "no-such-trainer")


def test_without_stop_it_only_warns(tmp_path):
    script = "log(100); time.sleep(7); log(200, loss=float('nan')); time.sleep(1.5); log(300)"
    status, log = watched(tmp_path, script, "--stall-seconds=1", code=0)
    assert "warning: the command has written no output and no events" in log
    assert "warning: the loss has been NaN since step 200" in log
    assert (status["verdict"], status["step"]) == ("finished", 300)


def test_stop_sends_sigterm_to_every_process_and_then_sigkill(tmp_path):
    script = """
signal.signal(signal.SIGTERM, lambda *_: pathlib.Path(f"asked-{os.getpid()}").touch())
if os.fork(): log(100, loss=float("nan"))
time.sleep(1000)
"""
    status, _ = watched(tmp_path, script, "--stop", "--grace-seconds=1", code=1)
    assert (status["verdict"], codes(status["reasons"])) == ("diverged", ["non_finite_loss"])
    asked = [path.name.removeprefix("asked-") for path in tmp_path.glob("asked-*")]
    assert len(asked) == 2
    wait_for(lambda: not any(Path(f"/proc/{pid}/exe").exists() for pid in asked))


def test_a_gap_that_was_seen_before_and_growing_events_are_no_stall(tmp_path):
    slow = "log(100); time.sleep(1.5); log(200); time.sleep(4)"
    quiet = "for _ in range(12): open('events.out.tfevents.1', 'a').write('x'); time.sleep(0.5)"
    for text in (slow, quiet):
        assert watched(tmp_path, text, "--stop", "--stall-seconds=2.5", code=0)[0]["verdict"] == "finished"


def test_restart_revives_a_command_that_resumes(tmp_path):
    script = "log(200 * start + 100, 200 * start + 200); time.sleep(1000 * (start == 0)); sys.exit(start < 3)"
    status, _ = watched(tmp_path, script, "--restart", "--stall-seconds=2", "--max-restarts=1", code=0)
    assert (status["verdict"], status["step"], status["restarts"]) == ("finished", 800, 3)
    assert codes(status["incidents"]) == ["stalled", "crashed", "crashed"]


def test_restart_gives_up_on_one_that_starts_over_or_never_starts(tmp_path):
    status, _ = watched(tmp_path, "log(100, 200); sys.exit(1)", "--restart", code=1)
    assert (codes(status["reasons"]), (tmp_path / "starts").read_text()) == (["crashed", "does_not_resume"], "xx")
    watched(tmp_path, "sys.exit(1)", "--restart", code=1)
    assert len((tmp_path / "starts").read_text()) == 2 + 4


def test_budgets_early_stops_and_on_exit_work_as_in_train(tmp_path):
    flags = ("--price-per-hour=3600", "--on-exit=echo $HEADWAY_VERDICT >> ${HEADWAY_MODEL_DIR:?}/calls")
    for cost in (3, 2):
        status, _ = watched(tmp_path, "time.sleep(1000)", f"--max-cost={cost}", *flags, code=1)
        assert codes(status["reasons"]) == ["budget_spent"]
    assert ((tmp_path / "starts").read_text(), (tmp_path / "calls").read_text()) == ("x", "stopped\nstopped\n")
    script = "for e in 1, 2, 3: print(f'Epoch {e}/9\\n5/5 - 1s - loss: 1.0 - val_loss: {e}.0')\ntime.sleep(1000)"
    assert codes(watched(tmp_path, script, "--early-stop=val_loss:2", code=0)[0]["reasons"]) == ["early_stop"]


def test_a_signal_reaches_the_command_and_exits_75(tmp_path):
    script = "signal.signal(signal.SIGINT, lambda *_: sys.exit(open('saved', 'w').close())); log(100); time.sleep(1000)"
    with Background(watch(tmp_path, script, "--restart")) as job:
        wait_for(lambda: (tmp_path / "watch.json").exists() and status_of(tmp_path)["verdict"] == "advancing")
        job.process.send_signal(signal.SIGINT)
        assert job.finish(code=75)[0]["restarts"] == 0
    assert (tmp_path / "saved").exists()


def test_it_judges_by_events_alone_but_not_by_those_from_before(tmp_path, data):
    events = next((data / "events/tfod2-resumed/train").glob("*1643983893*"))
    script = f"import shutil; shutil.copyfile({str(events)!r}, 'events.out.tfevents.1') if start == 0 else None"
    assert watched(tmp_path, script, code=0)[0]["step"] == 2000
    assert watched(tmp_path, script, code=0)[0]["step"] is None
