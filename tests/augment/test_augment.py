"""What holds for augmentation outside our DataModules."""

import pytest
import torch
from torchvision import tv_tensors

from orchardvision.augment import AxisAugment, DepthAugment, InstanceAugment, StereoAugment
from orchardvision.augment.light import Sometimes, floodlight

IMAGES = torch.linspace(0, 1, 8 * 3 * 24 * 36).view(8, 3, 24, 36)


@pytest.mark.parametrize(
    ("augment", "inputs"),
    [
        (DepthAugment, (IMAGES, IMAGES[:, :1] + 1)),
        (StereoAugment, (IMAGES, IMAGES, IMAGES[:, :2])),
        (InstanceAugment, (IMAGES, [{"boxes": torch.tensor([[1.0, 2, 3, 4]])}] * 8)),
    ],
)
def test_evaluation_mode_changes_nothing(augment, inputs):
    assert not torch.equal(augment()(*inputs)[0], IMAGES)
    torch.testing.assert_close(augment().eval()(*inputs), inputs, rtol=0, atol=0)


def test_evaluation_mode_cuts_the_middle_of_a_patch():
    patches = IMAGES[..., :24]
    crops, points = AxisAugment().eval()(patches, torch.full((8, 2, 2), 12.0))
    assert torch.equal(crops, patches[..., 4:20, 4:20])
    assert (points == 8).all()


def test_torchvisions_targets_are_mirrored_and_kept():
    masks = torch.zeros(1, 24, 36, dtype=torch.uint8)
    masks[:, 2:6, 1:4] = 1
    plain = {"boxes": torch.tensor([[1.0, 2, 4, 6]]), "masks": masks, "image_id": 7}
    typed = {
        "boxes": tv_tensors.BoundingBoxes([[1, 2, 3, 4]], format="XYWH", canvas_size=(24, 36)),
        "masks": tv_tensors.Mask(masks),
    }
    images, (plain, typed) = InstanceAugment(flip=1, light=False)(list(IMAGES[:2]), [plain, typed])
    assert torch.equal(torch.stack(images), IMAGES[:2].flip(-1))
    assert (plain["boxes"].tolist(), plain["image_id"]) == ([[32, 2, 35, 6]], 7)
    assert typed["boxes"].tolist() == [[32, 2, 3, 4]]
    assert plain["masks"][0, 2:6, 32:35].all()
    assert torch.equal(typed["masks"], plain["masks"])


def test_a_list_of_unlike_images_stays_a_list():
    images = [torch.rand(3, 20, 30), torch.rand(3, 40, 50)]
    targets = [{"boxes": torch.tensor([[0.0, 0, 10, 10]])}] * 2
    flipped, moved = InstanceAugment(flip=1, light=False)(images, targets)
    torch.testing.assert_close(flipped, [image.flip(-1) for image in images])
    assert [target["boxes"][0, 0] for target in moved] == [20, 40]


def test_a_floodlight_blackens_the_sky_and_bleaches_red_without_burning_out_the_leaves():
    torch.manual_seed(0)
    sky, leaf, apple = (0.8, 0.9, 1.0), (0.3, 0.45, 0.2), (0.8, 0.1, 0.1)
    stripes = torch.tensor([sky, leaf, leaf, apple]).T.repeat_interleave(16, dim=1)
    images = stripes[None, :, None].expand(64, 3, 16, 64)
    lit = floodlight(images)
    assert lit[..., 6].median() < 0.02
    assert 0.1 < lit[:, 1, :, 32].median() < 0.5
    assert lit[:, 1, :, 58].median() > lit[:, 1, :, 32].median()
    assert Sometimes(floodlight, 0)(images).equal(images)
