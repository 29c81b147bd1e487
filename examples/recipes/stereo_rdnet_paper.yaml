# The RDNet paper's training: Scene Flow first, then KITTI or Middlebury, whose lack of instance ids
# freezes the edge branch. The paper gives no schedule for that second step.
#
#   orchardvision fit stereo scene-flow/ --config examples/recipes/stereo_rdnet_paper.yaml \
#       --out runs/scene-flow --from-scratch --model.preset paper
#   orchardvision fit stereo kitti/ --config examples/recipes/stereo_rdnet_paper.yaml \
#       --out runs/kitti --weights runs/scene-flow/model
model:
  max_disparity: 192
data:
  batch_size: 16
  crop_size: [256, 512]
  crops_per_photo: 1
  ignore_beyond: 192
  zoom: 1
  shift: false
  augment:
    class_path: orchardvision.augment.StereoAugment
    init_args:
      flip: 0
      brightness: [0.5, 2.0]
      misalignment: 0
optimizer:
  class_path: torch.optim.Adam
  init_args:
    lr: 0.001
    betas: [0.9, 0.999]
lr_scheduler:
  class_path: torch.optim.lr_scheduler.MultiStepLR
  init_args:
    milestones: [16, 22, 28, 34]
    gamma: 0.5
trainer:
  max_epochs: 36
  gradient_clip_val: null
