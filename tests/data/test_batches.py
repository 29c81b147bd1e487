"""The documented batches, as a LightningModule that knows nothing of ours gets them."""

import pickle

import lightning as L
import pytest
import torch

from orchardvision import AppleMaskRCNN, ApplePose, DepthHRNet
from orchardvision.data import DepthData, InstanceData, KeypointData, StereoData
from tests import scenes
from tests.training import trainer


class Own(L.LightningModule):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(()))
        self.shapes = {}

    def training_step(self, batch, batch_idx):
        self.note("train", batch)
        return self.weight.square()

    def validation_step(self, batch, batch_idx):
        self.note("val", batch)

    def note(self, stage, batch):
        if not isinstance(batch, dict):
            images, targets = batch
            assert len(targets) == len(images)
            assert targets[0]["boxes"].shape == (len(targets[0]["masks"]), 4)
            batch = {"image": images}
        self.shapes[stage] = {k: tuple(v.shape) for k, v in batch.items() if torch.is_tensor(v)}

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)


WHOLE, MAP = (1, 3, 64, 96), (1, 1, 64, 96)
CROPS, MAPS = (2, 3, 32, 48), (2, 1, 32, 48)


@pytest.mark.parametrize(
    ("data", "train", "val"),
    [
        (
            lambda root: DepthData(scenes.depth_folder(root), batch_size=2, crop_size=(32, 48)),
            {"image": CROPS, "depth": MAPS, "factor": (2,), "calibrated": (2,)},
            {"image": WHOLE, "depth": MAP},
        ),
        (
            lambda root: StereoData(scenes.stereo_folder(root), batch_size=2, crop_size=(32, 48)),
            {"left": CROPS, "right": CROPS, "disparity": MAPS, "edges": MAPS},
            {"left": WHOLE, "right": WHOLE, "disparity": MAP},
        ),
        (
            lambda root: KeypointData(scenes.axis_folder(root), batch_size=2),
            {"image": (2, 3, 96, 96), "points": (2, 2, 2), "tilt": (2,)},
            {"image": WHOLE, "boxes": (2, 4), "keypoints": (2, 2, 2)},
        ),
        (
            lambda root: InstanceData(scenes.instance_folder(root, label="fig"), batch_size=2),
            {"image": (2, 3, 256, 256)},
            {"image": WHOLE},
        ),
    ],
)
def test_a_module_of_ones_own_is_fed(tmp_path, data, train, val):
    model = Own()
    trainer(max_epochs=1, limit_train_batches=1).fit(model, data(tmp_path))
    assert model.shapes == {"train": train, "val": val}


def test_the_trainer_predicts_with_the_sets_camera(tmp_path):
    model = DepthHRNet("tiny")
    first, _ = trainer().predict(model, DepthData(scenes.depth_folder(tmp_path)))
    expected = model.predict(tmp_path / "rgb/tree0.png", camera=scenes.CAMERA)
    assert (first.camera, first.scale_assumed) == (scenes.CAMERA, False)
    assert (first.meters == expected.meters).all()


def test_a_loader_process_gets_the_classes_but_not_the_trainer(tmp_path):
    data = InstanceData(scenes.instance_folder(tmp_path, label="pear"))
    trainer().validate(AppleMaskRCNN("tiny", classes=["plum", "pear"]), data, verbose=False)
    sent = pickle.dumps(data.val_dataloader().dataset)
    assert len(sent) < 100_000
    assert pickle.loads(sent)[0][1][0]["labels"].tolist() == [1, 1]


def test_a_partly_labelled_folder_is_predicted_whole(tmp_path):
    root = scenes.axis_folder(tmp_path / "data", count=1)
    scenes.save(root / "unlabelled.png", scenes.photo())
    results = trainer().predict(ApplePose("tiny"), KeypointData(root))
    assert [len(axes) for axes in results] == [len(scenes.BOXES), 1]


def test_photos_are_predicted_with_the_camera_that_the_command_would_find(tmp_path):
    root = scenes.depth_folder(tmp_path / "data", count=1)
    [depth] = trainer().predict(DepthHRNet("tiny"), DepthData(root / "rgb"))
    assert depth.camera == scenes.CAMERA


def test_a_plain_loader_of_stacked_images_is_predicted():
    loader = torch.utils.data.DataLoader(torch.rand(3, 3, 40, 50), batch_size=2)
    assert [len(maps) for maps in trainer().predict(DepthHRNet("tiny"), loader)] == [2, 1]
