import shutil
from pathlib import Path

import pytest
from scenes import files_in, photo, save

import linework
from linework.detection.catalogue import find_model


@pytest.fixture(autouse=True)
def pictures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed in range(12):
        save(Path(f"pics/{seed}.jpg"), photo(seed, (40, 50)))


def stopped(out="out", **options):
    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        linework.detect_files("pics", out, threads=1, progress=interrupt, **options)


def contents(folder):
    return {name: Path(folder, name).read_bytes() for name in files_in(Path(folder))}


def test_a_stopped_batch_goes_on_without_redoing_anything(command):
    stopped()
    before = {file: file.stat().st_mtime_ns for file in Path("out").glob("*.png")}
    assert 0 < len(before) < 12
    with Path("out/.linework-journal").open("ab") as journal:
        journal.write(b'\n["cut off by a cra')
    assert "--resume" in command("detect", "pics", "-o", "out").err
    copy = shutil.copytree(find_model("fast"), "moved")
    result = command(
        "detect", "pics", "-o", Path("out").resolve(), "--resume", "--model", copy, "--threads", 1
    )
    assert (result.status, f"Kept {len(before)} finished" in result.err) == (0, True)
    assert before == {file: file.stat().st_mtime_ns for file in before}
    linework.detect_files("pics", "whole", threads=1)
    assert contents("out") == contents("whole")


@pytest.mark.parametrize(
    "flags", ["--thin", "--invert", "--size 20", "--format png16", "--scales 2", "--model other"]
)
def test_other_settings_are_refused(command, flags):
    card = shutil.copytree(find_model("fast"), Path("other")) / "card.json"
    card.write_text(card.read_text("utf-8").replace("123.675", "100"), "utf-8")
    stopped()
    before = contents("out")
    result = command("detect", "pics", "-o", "out", "--resume", *flags.split())
    assert (result.status, "cannot resume" in result.err, contents("out")) == (2, True, before)


def test_maps_that_a_stopped_overwrite_had_not_reached_are_not_finished():
    linework.detect_files("pics", "out")
    stopped(invert=True, overwrite=True)
    linework.detect_files("pics", "out", invert=True, resume=True, threads=1)
    linework.detect_files("pics", "whole", invert=True, threads=1)
    assert contents("out") == contents("whole")


def test_new_changed_and_lost_files_are_done():
    linework.detect_files("pics", "out", resume=True)
    save(Path("pics/1.jpg"), photo(20))
    save(Path("pics/new.jpg"), photo(21))
    Path("out/2.png").unlink()
    written = linework.detect_files("pics", "out", resume=True).written
    assert sorted(file.stem for file in written) == ["1", "2", "new"]


def test_a_strangers_file_is_neither_kept_as_a_map_nor_replaced(command):
    Path("out").mkdir()
    Path("out/3.png").write_text("mine")
    assert "no batch on record" in command("detect", "pics", "-o", "out", "--resume").err
    assert contents("out") == {"3.png": b"mine"}


def test_maps_beside_their_pictures_are_not_taken_for_pictures():
    stopped("pics")
    for options in ({"resume": True}, {"overwrite": True}):
        assert not linework.detect_files("pics", "pics", **options).failures
        assert files_in(Path("pics")) == sorted(
            f"{seed}.{end}" for seed in range(12) for end in ("jpg", "png")
        )


def test_an_input_is_safe_behind_a_folder_that_does_not_exist_yet(command):
    before = save(Path("pics/a.png"), photo(0)).read_bytes()
    for out in ("new/../pics", "new/../pics/a.png"):
        result = command("detect", "pics/a.png", "-o", out, "--overwrite")
        assert (result.status, Path("pics/a.png").read_bytes()) == (2, before)
