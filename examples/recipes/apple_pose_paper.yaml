# The growth direction paper's training. It says only that the rate falls, so the decay is a cosine.
#
#   orchardvision fit direction my-orchard/ --config examples/recipes/apple_pose_paper.yaml \
#       --from-scratch --model.preset paper
#
# Its baseline is --model.preset openpose.
data:
  batch_size: 8
  crops_per_photo: 5
  val_share: 0.3
  augment:
    class_path: orchardvision.augment.AxisAugment
    init_args: {degrees: 0, any_angle: 0, flip: 0, box_jitter: 0, shade: 0, bare: 0, blur: 0.2}
optimizer:
  class_path: torch.optim.SGD
  init_args:
    lr: 0.001
    momentum: 0.89
    weight_decay: 0.0005
lr_scheduler:
  class_path: torch.optim.lr_scheduler.CosineAnnealingLR
  init_args:
    T_max: 200
trainer:
  max_epochs: 200
