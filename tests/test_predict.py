"""Labelling new images, and finding out beforehand how well that will go."""

import csv
import shutil
import subprocess
import sys

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from torch.testing import assert_close

import fewbench
from fewbench.commands import predict
from fewbench.data.image_set import ImageSet
from fewbench.engine.job import Job
from fewbench.errors import UserError
from fewbench.use.compare import compare
from fewbench.use.cross_validation import Folds
from tests.pictures import picture, write_classes

SHOTS = {"=red": 1, "<b>鳥": 7, "third kind": 3}
PIXELS = ["backbone=pixels", "data.size=16"]


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_classes(tmp_path / "support", SHOTS)
    write_classes(tmp_path / "new, (2)", dict.fromkeys(SHOTS, 2), first=50)


def table(path="predictions.csv"):
    with open(path, encoding="utf-8") as file:  # noqa: PTH123
        return list(csv.reader(file))


def all_right(rows):
    return len(rows) == 6 and all(f"/{label.lstrip(chr(39))}/" in file for file, label, *_ in rows)


def test_unequal_shots_and_a_classifier_that_needs_no_folder(tmp_path):
    predict(["support=support", "query=new, (2)", "save=fitted.pt", "sheet=sheet.html", *PIXELS])
    header, *rows = first = table()
    assert header == ["file", "label", "probability"] and all_right(rows)
    assert "'=red" in {row[1] for row in rows}
    sheet = (tmp_path / "sheet.html").read_text()
    assert sheet.count("<img") == 6 and "<b>" not in sheet

    shutil.rmtree("support")
    predict(["classifier=fitted.pt", "query=new, (2)", "out=again.csv"])
    assert table("again.csv") == first
    predict(["classifier=fitted.pt", f"query={rows[3][0]}"])
    assert table()[1:] == [rows[3]]


def test_thresholds_and_a_damaged_query(tmp_path):
    Image.new("RGB", (9, 9), (0, 0, 255)).save(tmp_path / "new, (2)/stranger.png")
    (tmp_path / "new, (2)/broken.jpg").write_text("junk")
    with pytest.raises(UserError, match=r"(?s)1 have no label.*broken\.jpg"):
        predict(["support=support", "query=new, (2)", "min_similarity=0.97", *PIXELS])
    header, broken, stranger, *rows = table()
    assert header[3] == "similarity" and all_right(rows)
    assert broken[1:] == ["", "", ""] and stranger[1] == "none of these"
    (tmp_path / "new, (2)/broken.jpg").unlink()
    predict(
        ["support=support", "query=new, (2)", "threshold=0.9", "method.temperature=1e5", *PIXELS]
    )
    assert {row[1] for row in table()[1:]} == {"none of these"}


@pytest.mark.parametrize("method", ["protonet", "relationnet", "maml way=3"])
def test_a_checkpoint_predicts_as_it_was_tested(method, configure, tmp_path):
    job = Job(configure(f"method={method} backbone.width=8 episodes=2"))
    job.run()
    [path] = tmp_path.rglob("checkpoints/*.pt")
    task = job.episodes.groups[0].task[:1]

    def drawings(rows):  # as files hold them: dark ink on white
        return [Image.fromarray(255 - job.track.data.images[row, ..., 0]) for row in rows]

    support = {str(n): drawings(task.support[task.support_labels == n]) for n in range(task.way)}
    model = fewbench.load(path)
    model = type(model)(model.method, model.checkpoint, job.hardware)
    predictions = list(model.fit(support).predict(drawings(task.query[0])))
    with torch.no_grad():
        logits = job.weights.method.eval().predict(task.map_inputs(job.episodes.load))
    assert_close(torch.tensor([p.probability for p in predictions]), logits[0].softmax(1).amax(1))
    predict([f"checkpoint={path}", "support=support", "query=support"])
    assert len(table()) == 12


def test_what_cannot_predict_says_why(configure, tmp_path):
    Job(configure("method=maml backbone.width=8 episodes=2")).run()
    [path] = tmp_path.rglob("checkpoints/*.pt")
    for extra, message in [
        (f"checkpoint={path}", "5 outputs, and there are 3 classes"),
        (f"checkpoint={path} out={path}", "would be written over"),
        (f"checkpoint={path} method=protonet", "leave out method=protonet"),
        ("backbone=conv4", "has weights to train"),
        ("backbone=timm backbone.model=resnet81", "Did you mean resnet18"),
    ]:
        with pytest.raises(UserError, match=message):
            predict(["support=support", "query=support", *extra.split()])
    assert not (tmp_path / "predictions.csv").exists()


def test_a_checkpoint_cannot_name_code_to_run(tmp_path):
    fewbench.pretrained("pixels").save("model.pt")
    content = torch.load("model.pt", weights_only=True)
    content["config"]["backbone"] |= {"target": "os.mkdir", "arguments": {"path": "ran"}}
    torch.save(content, "model.pt")
    with pytest.raises(UserError):
        fewbench.load("model.pt")
    assert not (tmp_path / "ran").exists()


def test_local_weights_get_their_models_preprocessing_and_travel_with_the_file(tmp_path):
    network = timm.create_model("test_resnet.r160_in1k", num_classes=7).eval()
    torch.save(network.state_dict(), "own.pt")
    keys = {
        "model": "test_resnet.r160_in1k",
        "weights": tmp_path / "own.pt",
        "size": 32,
        "length": None,
    }
    model = fewbench.pretrained(
        "timm", precision="32-true", **{f"backbone.{k}": v for k, v in keys.items()}
    )
    image = picture("a", size=(32, 32))
    config = timm.data.resolve_model_data_config(network) | {
        "input_size": (3, 32, 32),
        "crop_pct": 1,
    }
    with torch.no_grad():
        maps = network.forward_features(timm.data.create_transform(**config)(image)[None])
    assert_close(next(model.embed([np.array(image)])), maps.mean(dim=(2, 3)))

    model.fit("support").save("fitted.pt")
    (tmp_path / "own.pt").unlink()
    assert len(list(fewbench.Classifier.load("fitted.pt").predict("support"))) == 11


def test_folds_are_even_and_leave_every_class_some_support():
    classes = {name: np.zeros((size, 1)) for name, size in zip("abcd", [2, 3, 11, 4], strict=True)}
    folds = Folds.of(ImageSet.from_arrays(test=classes), 5)
    assert np.bincount(folds.fold).tolist() == [4] * 5
    assert all(set(folds.labels[folds.fold != fold]) == {0, 1, 2, 3} for fold in range(5))


def test_compare_finds_the_misfiled_image(tmp_path, capsys):
    with pytest.raises(UserError, match="one image, and need two: =red"):
        compare(["data.path=support", *PIXELS])
    write_classes(tmp_path / "support", {"=red": 4}, first=1)
    picture("third kind", 77).save(tmp_path / "support/=red/misfiled.png")
    compare(["data.path=support", "method=nearest_neighbor,protonet", *PIXELS])
    out = capsys.readouterr().out
    assert "16 examples of 3 classes" in out and f"{100 * 15 / 16:.1f}" in out
    [wrong] = [row for row in table("comparison/predictions.csv")[1:] if row[1] != row[2]]
    assert wrong[0].endswith("misfiled.png")
    page = (tmp_path / "comparison/comparison.html").read_text()
    assert page.count("<img") == 1 and "=red taken for third kind" in page and "<b>" not in page


@pytest.mark.slow
@pytest.mark.parametrize("backbone", ["dinov2_small", "resnet18_imagenet"])
def test_the_presets_tell_office_objects_apart(backbone, real_data, tmp_path):
    for folder in sorted((real_data / "office_caltech10/dslr/images").iterdir()):
        (tmp_path / "office" / folder.name).mkdir(parents=True)
        for path in sorted(folder.iterdir())[:6]:
            shutil.copy(path, tmp_path / "office" / folder.name)
    compare(["data.path=office", f"backbone={backbone}"])
    rows = table("comparison/predictions.csv")[1:]
    assert np.mean([row[1] == row[2] for row in rows]) > 0.9


def test_prediction_loads_neither_lightning_nor_torchmetrics():
    modules = ("classifier", "predict_series", "predict_target", "predict_unseen")
    imports = ", ".join(f"fewbench.use.{name}" for name in modules)
    check = "assert not {'pytorch_lightning', 'torchmetrics'} & {*sys.modules}"
    subprocess.run([sys.executable, "-c", f"import sys, {imports}; {check}"], check=True)
