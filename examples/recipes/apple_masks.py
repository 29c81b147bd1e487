"""Trains the bundled segmenter on AppleBBCH81 and AppleBBCH76.

    orchardvision label apple-bbch --out outlined
    python examples/recipes/apple_masks.py outlined/coco.json runs/apple-masks

`label` turns the makers' YOLO boxes into masks, model-labelled with SAM. The makers left most
apples on background trees unlabelled, which would teach that small apples are background. So after
a short first round, what that model finds beyond the labels, and every small red blob, become
regions that the second round neither rewards nor punishes. Run it again to resume.
"""

import argparse
from pathlib import Path
from typing import Any

import cv2
import lightning as L
import numpy as np
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.loggers import CSVLogger
from torchvision.ops import box_convert
from tqdm import tqdm

from orchardvision import AppleMaskRCNN
from orchardvision.data import InstanceData
from orchardvision.io.files import read_json, write_json
from orchardvision.io.images import RGB, load_image
from orchardvision.nets.mask_rcnn.targets import is_ignored

CREDIT = (
    "AppleBBCH81 and AppleBBCH76 (CC BY 4.0), photographed in the LatHort orchard, Dobele, Latvia; "
    "on Kaggle as projectlzp201910094/applebbch81 and applebbch76. Boxes by the data sets' makers; "
    "masks model-labelled with SAM ViT-B."
)
MIN_SAM_IOU = 0.87
MIN_TEACHER_SCORE = 0.36


def first_labels(source: Path) -> dict[str, Any]:
    """The train split with absolute image paths. Masks that SAM itself doubts become boxes."""
    coco = read_json(source)
    kept = {each["id"]: each for each in coco["images"] if "/train/" in each["file_name"]}
    coco["images"] = list(kept.values())
    coco["annotations"] = [each for each in coco["annotations"] if each["image_id"] in kept]
    for image in coco["images"]:
        image["file_name"] = str(source.absolute().parent / image["file_name"])
    for number, annotation in enumerate(coco["annotations"], start=1):
        annotation["id"] = number
        if annotation["score"] < MIN_SAM_IOU:
            del annotation["segmentation"]
    return coco


def red_blobs(image: RGB) -> torch.Tensor:
    """(N, 4) boxes around small red patches. The first round has learned to overlook these."""
    lab = cv2.GaussianBlur(cv2.cvtColor(image, cv2.COLOR_RGB2LAB), (0, 0), 1.5).astype(int) - 128
    redness = np.where(lab[..., 2] > 0, lab[..., 1], 0)  # not the purple fringes against the sky
    _, ids, stats, _ = cv2.connectedComponentsWithStats((redness > 8).astype(np.uint8))
    stats = stats[np.unique(ids[redness > 22])]  # bark is reddish, but never this red
    small = stats[(stats[:, 4] >= 20) & (stats[:, 2:4].max(axis=1) <= 130), :4]
    boxes = box_convert(torch.tensor(small).float(), "xywh", "xyxy")
    return boxes + torch.tensor([-4, -4, 4, 4])


def with_ignored_regions(coco: dict[str, Any], teacher: AppleMaskRCNN) -> dict[str, Any]:
    """Adds a crowd box over everything that may be an unlabelled apple."""
    annotations = coco["annotations"]
    for image in tqdm(coco["images"], "Finding unlabelled apples"):
        pixels = load_image(image["file_name"])
        apples = teacher.predict(pixels, min_score=MIN_TEACHER_SCORE)
        found = torch.cat([torch.from_numpy(apples.boxes), red_blobs(pixels)])
        known = [a["bbox"] for a in annotations if a["image_id"] == image["id"]]
        labelled = box_convert(torch.tensor(known).view(-1, 4), "xywh", "xyxy")
        for box in box_convert(found[~is_ignored(found, labelled)], "xyxy", "xywh").tolist():
            entry = {"image_id": image["id"], "category_id": 1, "bbox": box, "iscrowd": 1}
            annotations.append({"id": len(annotations) + 1, **entry})
    return coco


def train(model: AppleMaskRCNN, labels: Path, out: Path, epochs: int, **options: Any) -> None:
    """One resumable round, which leaves its weights in `out/model`."""
    checkpoint = ModelCheckpoint(out, "last", every_n_train_steps=115, enable_version_counter=False)
    trainer = L.Trainer(
        max_epochs=epochs,
        callbacks=[checkpoint],
        logger=CSVLogger(out, name=None),
        gradient_clip_val=5.0,
        enable_model_summary=False,
    )
    last = out / "last.ckpt"
    data = InstanceData(labels, val_share=0, crops_per_photo=1, **options)
    trainer.fit(model, data, ckpt_path=last if last.exists() else None)
    model.credits = [CREDIT]
    model.save_pretrained(out / "model")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    L.seed_everything(0)

    teacher = args.out / "teacher"
    if not (teacher / "model").exists():
        write_json(teacher / "labels.json", first_labels(args.labels), indent=None)
        train(AppleMaskRCNN(lr=1e-3), teacher / "labels.json", teacher, epochs=7, copies=0)

    model, final = AppleMaskRCNN.from_pretrained(teacher / "model", lr=1e-3), args.out / "final"
    if not (final / "labels.json").exists():
        labels = with_ignored_regions(first_labels(args.labels), model)
        write_json(final / "labels.json", labels, indent=None)
    train(model, final / "labels.json", final, epochs=38)


if __name__ == "__main__":
    main()
