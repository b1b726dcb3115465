"""Budgets, early stops and --on-exit."""

import os
import pty
import subprocess

import pytest
from harness import ENDLESS, PROGRAM, Background, codes, error_of, run, run_json, status_of, wait_for

SCHEDULE = "trainer.optimizer_config.learning_rate.cosine"


def test_a_budget_saves_and_stops_and_adds_up_over_starts(short_run):
    command = [*short_run.command(ENDLESS), "--price-per-hour=3600"]
    first = run_json(*command, "--max-cost=6", code=1)
    assert (first["verdict"], codes(first["reasons"])) == ("stopped", ["budget_spent"])
    assert first["cost_so_far"] == pytest.approx(first["seconds_so_far"], abs=0.01)
    assert short_run.steps_saved() == ([first["step"]] if first["step"] else [])
    refused = run_json(*command, "--max-cost=4", code=1)
    assert (codes(refused["reasons"]), refused["seconds_so_far"]) == (["budget_spent"], first["seconds_so_far"])
    hours = (first["seconds_so_far"] + 6) / 3600
    second = run_json(*command, f"--max-hours={hours}", code=1)
    assert second["seconds_so_far"] > first["seconds_so_far"] + 4
    assert (second["restarts"], codes(status_of(short_run.folder)["reasons"])) == (1, ["budget_spent"])


def test_an_early_stop_is_finished_and_stays_so(short_run):
    settings = {"trainer.validation_interval": 2, "trainer.best_checkpoint_eval_metric": "ARmax100"}
    settings["trainer.best_checkpoint_metric_comp"] = "lower"
    command = [*short_run.command(settings, mode="train_and_eval"), "--early-stop=ARmax100:2"]
    for _ in range(2):
        status = run_json(*command)
        assert (status["verdict"], codes(status["reasons"])) == ("finished", ["early_stop"])
        assert status["step"] == status["held_out"][0]["best_step"] + 4 < short_run.STEPS
    assert (short_run.folder / "validation/results.json").exists()


def test_the_run_ends_where_the_schedule_stays_at_zero(short_run):
    settings = {f"{SCHEDULE}.alpha": 0, f"{SCHEDULE}.decay_steps": 6, "trainer.optimizer_config.warmup.type": "null"}
    assert codes(run_json(*short_run.command(settings), code=1)["reasons"]) == ["schedule_ends_early"]
    status = run_json(*short_run.command(settings, mode="train_and_eval"), "--force", code=1)
    assert (status["verdict"], codes(status["reasons"]), status["step"]) == ("not_learning", ["zero_learning_rate"], 6)
    assert (short_run.steps_saved(), status["held_out"][0]["step"]) == ([4, 6], 6)
    status = run_json(*short_run.command({**settings, "health.stop_at_zero_rate": "false"}), "--force", code=1)
    assert (status["verdict"], status["step"]) == ("not_learning", 24)


def test_on_exit_runs_once_after_the_last_save_and_after_a_failure_but_not_on_75(short_run, tmp_path):
    short_run.folder = tmp_path / "it's $(false) here"
    saved = '$(cd "$HEADWAY_MODEL_DIR" && ls ckpt-*/manifest.json)'
    script = f"echo $HEADWAY_VERDICT $HEADWAY_EXIT_CODE {saved} | tee -a calls"
    hook = f"--on-exit=cd {tmp_path}; {script}"
    with Background([*short_run.command(ENDLESS), hook]) as job:
        wait_for((short_run.folder / "status.json").exists)
        assert "not run, as another trainer" in run(*short_run.command(), hook, code=2).stderr
        job.process.terminate()
        job.finish(code=75)
    assert not (tmp_path / "calls").exists()
    short_run.folder /= "next"
    run_json(*short_run.command({"trainer.train_steps": 2}), hook)
    run_json(*short_run.command({"task.train_data.input_path": "gone"}), hook, code=2)
    run_json(*short_run.command({"trainer.typo": 1}), hook, code=2)
    endings = ("finished 0", "stopped 2", "stopped 2")
    assert (tmp_path / "calls").read_text().splitlines() == [f"{ending} ckpt-2/manifest.json" for ending in endings]
    assert "exited with 3" in run(*short_run.command({"trainer.train_steps": 2}), "--on-exit=exit 3", code=1).stderr


@pytest.mark.parametrize(
    ("flag", "expected"),
    [
        ("--max-cost=5", "add --price-per-hour"),
        ("--max-hours=2h", "health.max_hours must be a number"),
        ("--early-stop=AP", "such as AP:3"),
        ("--early-stop=mAP:3", "choose one of mask_AP"),
    ],
)
def test_a_wrong_limit_is_refused_before_the_first_step(short_run, flag, expected):
    assert expected in error_of(*short_run.command(mode="train_and_eval"), flag)


def test_a_terminal_gets_a_live_line_and_a_pipe_none(short_run):
    ours, theirs = pty.openpty()
    with subprocess.Popen([PROGRAM, *short_run.command(ENDLESS)], stdout=subprocess.DEVNULL, stderr=theirs) as job:
        os.close(theirs)
        shown = b""
        while b" left: " not in shown:
            shown += os.read(ours, 4096)
        job.kill()
    os.close(ours)
    assert b"\r\033[K\033[?7l[--------------------] step " in shown
    assert "\033" not in run(*short_run.command({"trainer.train_steps": 1})).stderr
