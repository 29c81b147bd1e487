# The SFFNet paper's training on NYU Depth V2. The base is sarpn, jadn or bts; with
# --model.refine false it trains alone.
#
#   orchardvision fit sffnet nyu/ --config examples/recipes/depth_sffnet_paper.yaml --out runs/nyu \
#       --from-scratch --model.preset paper --model.base bts --model.focal_px 519.2 \
#       --model.depth_range "[0.1, 10]"
data:
  batch_size: 16
  crop_size: [456, 608]
  crops_per_photo: 1
optimizer:
  class_path: torch.optim.Adam
  init_args:
    lr: 0.0001
    betas: [0.9, 0.999]
    weight_decay: 0.0001
lr_scheduler:
  class_path: torch.optim.lr_scheduler.StepLR
  init_args:
    step_size: 5
    gamma: 0.9
trainer:
  max_epochs: 30
  gradient_clip_val: null
