"""On a real Ray instance, which listens on loopback alone."""

import os
import socket
import subprocess
import sys
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path

import psutil
import pytest
import ray
from scenes import files_in, photo, save

import linework
from linework.batch.cluster import Cluster
from linework.batch.jobs import Job
from linework.batch.ray_session import connected
from linework.batch.style import Style
from linework.batch.treatment import Settings


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_AUTH_TOKEN", "only-for-this-test")
        with connected("local", 2):
            yield ray.get_runtime_context().gcs_address


@pytest.fixture(autouse=True)
def pictures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed in range(40):
        save(Path(f"pics/{seed % 3}/{seed}.jpg"), photo(seed, (320, 480)))
    save(Path(os.fsdecode(b"pics/caf\xe9.png")), photo(0))
    Path("pics/0/empty.png").touch()
    Path("pics/2/page.jpg").write_text("<html>")


def contents(folder):
    return {name: Path(folder, name).read_bytes() for name in files_in(Path(folder)) if "/." not in name}


def own_processes(title):
    found = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            found += [process] if title in " ".join(process.cmdline()) else []
    return found


def test_a_local_instance_gives_the_maps_and_the_report_of_a_local_run(command):
    """In a process of its own, and before the shared instance starts."""
    arguments = ["detect", "pics", "missing.jpg", "-o", "out"]
    alone = command(*arguments)
    Path("out").rename("alone")
    finished = subprocess.run(
        [sys.executable, "-m", "linework", *arguments, "--ray", "local"],
        env=os.environ | {"RAY_AUTH_TOKEN": "only-for-this-test"},
        capture_output=True,
        text=True,
        timeout=600,
    )
    # Less the progress, and a line in which Ray notes its log level.
    report = [line for line in finished.stderr.splitlines() if not line.startswith(("Detecting", "["))]
    assert (finished.returncode, finished.stdout, report) == (1, "", alone.err.splitlines())
    assert (len(report), contents("out")) == (4, contents("alone"))


def test_a_killed_worker_changes_nothing(address):
    killed = []

    def kill_one(done, total):
        if not killed:
            killed.append(own_processes("ray::Map")[0])
            killed[0].kill()

    outcome = linework.detect_files("pics", "out", ray=address, scales=[1, 2], progress=kill_one)
    alone = linework.detect_files("pics", "alone", scales=[1, 2])
    assert (len(killed), outcome.failures, contents("out")) == (1, alone.failures, contents("alone"))
    assert [file.name for file in outcome.written] == [file.name for file in alone.written]


def test_a_cluster_resumes_a_local_run_by_its_address(address):
    linework.detect_files("pics", "out")
    before = contents("out")
    Path("out/1/4.png").unlink()
    arguments = ["detect", "pics/", "-o", "out", "--resume", "--ray", address]
    finished = subprocess.run([sys.executable, "-m", "linework", *arguments], capture_output=True, text=True)
    assert finished.stderr.splitlines()[-2:] == ["Kept 40 finished maps", "Wrote 1 map to out"]
    assert contents("out") == before


def test_a_worker_that_sees_other_files_writes_nothing(address):
    settings = Settings("fast", None, None, "auto", False, Style("png", None, False), False, None, None)
    cluster = Cluster(settings, None, Path("elsewhere"))
    with pytest.raises(linework.LineworkError, match="every node must see the same files"):
        cluster.run([Job("pics/1/1.jpg", "map.png")], print, print)
    assert not Path("map.png").exists()


def test_the_instance_listens_on_loopback_and_has_no_dashboard(address):
    sockets = [one for process in own_processes("ray") for one in process.net_connections()]
    hosts = {end.ip.removeprefix("::ffff:") for one in sockets for end in (one.laddr, one.raddr) if end}
    assert {ip_address(host).is_loopback for host in hosts} == {True}
    assert not own_processes("dashboard.py")


def test_no_gpu_is_said_at_once(address, command):
    result = command("detect", "pics", "-o", "out", "--ray", address, "--device", "cuda")
    assert (result.status, "has none" in result.err, Path("out").exists()) == (1, True, False)


def test_a_wrong_address_gets_one_line(command, monkeypatch):
    monkeypatch.setattr(ray, "is_initialized", lambda: False)
    monkeypatch.setattr(ray, "shutdown", lambda: None)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        closed = f"127.0.0.1:{deaf.getsockname()[1]}"
        for wrong, status, words in ((closed, 1, "cannot reach Ray"), ("lokal", 2, "HOST:PORT")):
            result = command("detect", "pics", "-o", "out", "--ray", wrong)
            assert (result.status, words in result.err, result.err.count("\n")) == (status, True, 1)
