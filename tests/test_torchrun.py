import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from runs import TINY, log_of, set_flags, trained, views_of

import linework
from linework.datasets.layouts import read_split
from linework.training.recipe_files import read_recipe

# An odd batch gives unequal shares, and a limit in time gives each process a clock of its own.
# The runs must converge to be compared: before that, a processor's rounding moves their scores by 0.05.
# Each process draws its own generated shapes, and a few of those move the mean loss by a fifth.
SETTINGS = [
    *TINY,
    "batch=5",
    "steps=360",
    "validate_every=120",
    "optimiser.settle=0.3",
    "augmentation.drawn=0",
]


def torchrun(folder, *arguments):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launcher = [
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
    ]
    return subprocess.Popen(
        [sys.executable, "-m", *launcher, Path(__file__).with_name("team_member.py"), folder, *arguments],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


@pytest.fixture(scope="module")
def team(data, tmp_path_factory):
    """A run of two processes, one of which is killed midway, and the same command again."""
    folder = tmp_path_factory.mktemp("team")
    run = folder / "run"
    arguments = ["train", "fast", "--data", data, "-o", run, "--minutes", "10", *set_flags(*SETTINGS)]
    killed = torchrun(folder, *arguments)
    while killed.poll() is None and not any(run.glob("checkpoints/step-0000000[2-9]*")):
        time.sleep(0.02)
    assert killed.poll() is None, killed.communicate()[1]
    os.kill(int((folder / "1.pid").read_text()), signal.SIGKILL)
    killed.communicate(timeout=120)
    assert (killed.returncode, (run / "card.json").exists()) == (1, False)
    out, err = (resumed := torchrun(folder, *arguments)).communicate(timeout=600)
    assert resumed.returncode == 0, err
    return SimpleNamespace(folder=folder, run=run, out=out, err=err)


def test_a_killed_run_resumes_and_one_process_speaks(team):
    assert (team.err.count("Resuming"), team.err.count("Use it with"), team.out.count("ODS")) == (1, 1, 1)
    assert [entry["step"] for entry in log_of(team.run)] in ([120, 240, 360], [120, 360])


def test_both_processes_end_with_the_same_weights(team):
    first, second = (torch.load(team.folder / f"{rank}.pt") for rank in "01")
    torch.testing.assert_close(first, second, rtol=0, atol=0)


def test_both_processes_disconnect_before_python_shuts_down(team):
    assert [(team.folder / f"{rank}.connected").read_text() for rank in "01"] == ["False", "False"]


def test_two_processes_learn_as_one_does(team, data, tmp_path):
    alone, together = log_of(trained("fast", data, tmp_path, *SETTINGS)), log_of(team.run)
    assert together[-1]["loss"] < together[0]["loss"]
    assert together[-1]["loss"] < 1.25 * alone[-1]["loss"]
    assert together[-1]["ods"] > alone[-1]["ods"] - 0.05
    assert linework.load(team.run).card.scores


def test_a_batch_is_dealt_out_whole_and_without_overlap(data, tmp_path):
    plain = ["whole=true", "zoom=[1,1]", "tilt=0", "turned=0", "colour=0", "degraded=0", "drawn=0"]
    recipe = read_recipe("fast", [*SETTINGS, *(f"augmentation.{setting}" for setting in plain)])
    views = views_of(read_split(data, "train"), recipe, tmp_path)

    def colours(batch):
        return batch.pictures.mean(dim=(2, 3))

    for step in range(3):
        for rank in range(2):
            torch.testing.assert_close(
                colours(views.batch(step, rank, 2)), colours(views.batch(step))[rank::2]
            )
