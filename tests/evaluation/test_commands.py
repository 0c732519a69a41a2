"""`keepsight eval` and `keepsight report`."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from made_data import HEIGHT, WIDTH, moving_truth, spec, write_boxes, write_images, write_sequence

from keepsight import datasets, evaluation
from keepsight.cli.app import run
from keepsight.evaluation.results import Results
from keepsight.evaluation.strips import strips

PERFECT = pytest.approx(100 * 20 / 21)


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, count in (("long", 22), ("short", 6), ("tiny", 4)):
        write_sequence(tmp_path / "data" / name, count, origin=1)


@pytest.fixture
def report(capsys):
    def figures(*arguments, dataset="data"):
        capsys.readouterr()
        assert run(["report", dataset, "out", "--json", *arguments]) == 0
        return json.loads(capsys.readouterr().out)

    return figures


def evaluate(tracker, *arguments, dataset="data"):
    return run(["eval", dataset, "--tracker", tracker, "-o", "out", *arguments])


def starts():
    return len(Path("log.starts").read_text().split())


def test_results_keep_the_data_sets_origin_and_need_no_frames_to_score(report):
    assert evaluate(spec("White")) == 0
    truth = np.loadtxt("data/long/groundtruth_rect.txt", delimiter=",")
    np.testing.assert_array_equal(np.loadtxt("out/White/long.txt", delimiter=","), truth)
    write_boxes(Path("bare/long/groundtruth_rect.txt"), truth)
    figures = report(dataset="bare")["White"]
    assert (figures["auc"], figures["precision"], figures["success_60"], figures["sequences"]) == (
        PERFECT,
        100,
        100,
        1,
    )


def test_only_what_is_stale_runs_again(report):
    assert evaluate(spec("White", log="log")) == evaluate(spec("White", log="log")) == 0
    assert starts() == 3
    Path("out/White/short.txt").write_text("1,1,1,1\n")
    write_sequence(Path("data/tiny"), 5, origin=1)
    assert evaluate(spec("White", log="log")) == 0
    assert starts() == 5
    assert evaluate(spec("White", log="log"), "--force") == 0
    assert starts() == 8
    assert evaluate(spec("White", log="log", shift=30)) == 0
    assert report()["White"]["precision"] < 20


def test_changed_weights_are_noticed(report):
    for shift, perfect in (("0", True), ("30", False)):
        Path("shift.weights").write_text(shift)
        assert evaluate(spec("Weighted")) == 0
        assert (report()["Weighted"]["precision"] == 100) == perfect


def test_two_files_of_one_name_are_two_trackers_and_an_edit_is_never_missed(report, capsys):
    for folder, shift in (("a", 0), ("b", 30)):
        Path(folder).mkdir()
        Path(folder, "tracker.py").write_text(
            f"from made_data import White\ndef make(): return White({shift})"
        )
    assert evaluate("a=a/tracker.py:make", "--tracker", "b=b/tracker.py:make") == 0
    assert [own["precision"] == 100 for own in report().values()] == [True, False]
    Path("a/tracker.py").write_text(Path("b/tracker.py").read_text())
    assert evaluate("a=a/tracker.py:make") == 2
    assert "edited since this process loaded it" in capsys.readouterr().err


def test_a_change_to_our_own_settings_is_noticed():
    boxes = []
    for tracker in ("mine=dcfnet", "mine=dcfnet,learning_rate=0.5"):
        assert evaluate(tracker, "--sequence", "long") == 0
        boxes.append(Path("out/mine/long.txt").read_text())
    assert boxes[0] != boxes[1]


def test_runs_with_different_settings_are_never_scored_together(capsys):
    evaluate(spec("White"))
    evaluate(spec("White", shift=3), "--sequence", "tiny")
    assert run(["report", "data", "out"]) == 2
    assert "mixes runs with different settings" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("how", "jobs", "saved"), [("raise", "1", 2), ("crash", "2", 2), ("interrupt", "1", 0)]
)
def test_a_failure_loses_nothing_else_and_the_next_run_resumes(how, jobs, saved, capsys, report):
    tracker = spec("Fragile", how=how, switch="fault")
    Path("fault.on").touch()
    assert evaluate(tracker, "--jobs", jobs) == 1
    assert ("Interrupted" if how == "interrupt" else "Fragile on long") in capsys.readouterr().err
    assert len(list(Path("out/Fragile").glob("*.txt"))) == saved
    Path("fault.on").unlink()
    assert evaluate(tracker) == 0
    assert ("2 of 3 runs are done already" in capsys.readouterr().err) == bool(saved)
    assert report()["Fragile"]["auc"] == PERFECT


def test_wrong_counts_are_errors_that_give_both(capsys):
    write_boxes(Path("data/short/groundtruth_rect.txt"), moving_truth(9))
    assert evaluate(spec("White")) == 2
    assert "short has 9 boxes" in (error := capsys.readouterr().err) and "6 frames" in error
    assert run(["report", "data", "out"]) == 2
    assert "short has 9 frames, but White has 0 boxes" in capsys.readouterr().err
    write_boxes(Path("out/White/short.txt"), moving_truth(8))
    assert run(["report", "data", "out"]) == 2
    assert "short has 9 frames" in (error := capsys.readouterr().err) and "8 boxes" in error


@pytest.mark.parametrize("name", ["Human4-2", "Human4_2", "human4.2", "Human4"])
def test_results_are_found_under_any_spelling(name, report):
    write_boxes(Path("otb/Human4/groundtruth_rect.2.txt"), moving_truth(5))
    write_boxes(Path(f"out/other/{name}.txt"), moving_truth(5), separator="\t")
    assert report(dataset="otb")["other"]["auc"] == PERFECT


@pytest.mark.parametrize(("protocol", "runs"), [("tre", 3), ("sre", 12)])
def test_protocols(protocol, runs, report):
    assert evaluate(spec("White"), "--protocol", protocol, "--sequence", "long") == 0
    assert len(list(Path("out/White", protocol).glob("*.txt"))) == runs
    figures = report("--protocol", protocol, "--sequence", "long")["White"]
    assert (figures["success_50"], figures["frames"]) == (100, 22 + 21 + 20 if protocol == "tre" else 12 * 22)
    # SRE takes the start's scale out of the boxes, which this tracker never put in.
    assert (figures["auc"] == PERFECT) == (protocol == "tre")


def test_a_target_that_starts_absent(report):
    write_boxes(Path("data/tiny/groundtruth_rect.txt"), [[np.nan] * 4, *moving_truth(4)[1:]], 1)
    assert evaluate(spec("White")) == 0
    assert Path("out/White/tiny.txt").read_text().startswith("nan,nan,nan,nan\n12.000,21.000")
    assert report()["White"]["auc"] == PERFECT


@pytest.mark.parametrize(
    ("answer", "confidence", "lost"),
    [
        ("box", np.nan, False),
        ("ok", np.nan, False),
        ("lost", np.nan, True),
        ("nothing", np.nan, True),
        ("scored", 0.25, False),
    ],
)
def test_forms_of_answer(answer, confidence, lost):
    assert evaluate(spec("Still", answer=answer), "--sequence", "tiny") == 0
    (stored,) = Results(Path("out/Still")).read(datasets.load("data/tiny")[0])
    np.testing.assert_equal(
        [*stored.boxes[-1], stored.confidence[-1], stored.lost[-1]], [10, 20, 16, 12, confidence, lost]
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["defualt"], "Valid ones: default"),
        (["no_such_module:Thing"], "Cannot load the tracker"),
        (["pathlib:Path"], "needs the methods"),
        (["opencv:boost"], "Unknown OpenCV tracker"),
        ([spec("Still", answer="short")], "should return x, y, w, h"),
        ([spec("White"), "--tracker", spec("White", shift=1)], "share the folder"),
        ([spec("White"), "--protocol", "vot"], "ope, tre, sre"),
        ([spec("White"), "--jobs", "0"], "jobs must be"),
        ([spec("White"), "--subset", "tb50"], "None of the sequences"),
    ],
)
def test_bad_arguments(arguments, message, capsys):
    assert evaluate(*arguments) == 2
    assert message in capsys.readouterr().err


def test_opencvs_trackers(report, capsys):
    pytest.importorskip("cv2")
    assert evaluate("opencv:csrt", "--sequence", "short") == 0
    assert report("--sequence", "short")["opencv:csrt"]["success_50"] == 100
    assert evaluate("opencv:nano") == 2
    assert "There is no model" in capsys.readouterr().err


def write_got10k(split):
    names = [f"GOT-10k_{split.title()}_00000{number}" for number in (1, 2)]
    for name, count in zip(names, (9, 30), strict=True):
        folder, truth = Path("got", split, name), moving_truth(count)
        write_images(folder, truth, "{:08d}.jpg")
        write_boxes(folder / "groundtruth.txt", truth[:1] if split == "test" else truth)
        if split != "test":
            (folder / "meta_info.ini").write_text(f"[METAINFO]\nresolution: ({WIDTH}, {HEIGHT})\n")
            for label in ("cover", "absence", "cut_by_image"):
                np.savetxt(folder / f"{label}.label", (np.arange(count) + 1) % 5, "%d")
    Path("got", split, "list.txt").write_text("\n".join(names))
    return names


def test_got10k_submission(capsys):
    names = write_got10k("test")
    assert evaluate(spec("White"), dataset="got/test") == 0
    with zipfile.ZipFile("out/White.zip") as archive:
        assert archive.namelist() == [f"{name}/{name}_{end}.txt" for name in names for end in ("001", "time")]
        boxes, times = (np.loadtxt(archive.open(name), delimiter=",") for name in archive.namelist()[:2])
    np.testing.assert_array_equal(boxes, moving_truth(9))
    assert times.shape == (9,) and np.isfinite(times).all()
    assert run(["report", "got/test", "out"]) == 2
    assert "only its server can score it" in capsys.readouterr().err


def test_ao_and_sr_equal_got10ks_on_its_own_result_files(report, monkeypatch):
    kind = pytest.importorskip("got10k.experiments").ExperimentGOT10k
    monkeypatch.setattr(kind, "plot_curves", lambda *_: None)
    write_got10k("val")
    experiment, random = kind("got", "val", "results"), np.random.default_rng(0)
    for name, (_, truth) in zip(experiment.dataset.seq_names, experiment.dataset, strict=True):
        for repeat in (1, 2, 3):
            # Large enough to cross the image's edges, where boxes are clipped.
            boxes = (
                truth
                + random.uniform((-14, -24, 0, 0), (2, 2, 60, 60), truth.shape)
                * random.random((len(truth), 1)) ** 2
            )
            experiment._record(
                f"results/GOT-10k/noisy/{name}/{name}_00{repeat}.txt", boxes, np.ones(len(truth))
            )
    theirs = experiment.report(["noisy"])["noisy"]["overall"]
    Path("results/GOT-10k").rename("out")
    ours = report(dataset="got/val")["noisy"]
    assert (ours["ao"], ours["sr_50"]) == pytest.approx((100 * theirs["ao"], 100 * theirs["sr"]), abs=1e-6)


def test_page_plots_and_attributes(report):
    Path("data/attributes.tsv").write_text("name\tattributes\nlong\tFM,<i>\nshort\tFM\n")
    evaluate(spec("White"), "--tracker", spec("Still"))
    Path("out/Still").rename("out/<b>$\\x$")
    figures = report("--html", "page/r.html", "--plots", "plots", "--baseline", "<b>$\\x$")
    assert list(figures) == ["White", "<b>$\\x$"]
    assert figures["White"]["attributes"]["FM"]["sequences"] == 2
    assert figures["White"]["auc_gain"]["mean"] == pytest.approx(
        figures["White"]["auc"] - figures["<b>$\\x$"]["auc"]
    )
    page = Path("page/r.html").read_text("utf-8")
    assert "&lt;b&gt;" in page and "&lt;i&gt; (1)" in page and "<b>" not in page and "<i>" not in page
    assert (
        page.count("<svg") == 3
        and page.count('src="data:image/png') == 3
        and "http:" not in page
        and "https:" not in page
    )
    for name in ("success", "precision", "success-by-attribute"):
        assert Path(f"plots/{name}.png").read_bytes()[1:4] == b"PNG"
        assert Path(f"plots/{name}.pdf").read_bytes()[1:4] == b"PDF"


def test_strips_draw_each_trackers_box():
    scores = evaluation.evaluate([spec("Still")], datasets.load("data"), Path("out"))
    red = (np.asarray(strips(scores, {"long": [21]}))[:180] == (0xE6, 0x19, 0x4B)).all(2)
    assert np.argwhere(red).min(0)[::-1] == pytest.approx(np.array([10, 20]) * 280 / WIDTH, abs=1)
