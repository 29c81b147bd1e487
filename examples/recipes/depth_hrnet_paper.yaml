# The DepthHRNet paper's training: NYU Depth V2 first, then the orchard with the same settings.
#
#   orchardvision fit depth nyu/ --config examples/recipes/depth_hrnet_paper.yaml --out runs/nyu \
#       --from-scratch --model.preset paper --model.focal_px 519.2 --model.depth_range "[0.1, 10]"
#   orchardvision fit depth my-orchard/ --config examples/recipes/depth_hrnet_paper.yaml \
#       --out runs/orchard --weights runs/nyu/model --data.val_share 0.4
#
# For the ablations, switch two parts off in the first command. HRNet-A is
# --model.cbam false --model.stripes false; -B keeps only cbam, and -C only stripes.
data:
  batch_size: 4
  crop_size: [480, 640]
  crops_per_photo: 1
optimizer:
  class_path: torch.optim.Adam
  init_args:
    lr: 0.0001
    betas: [0.9, 0.999]
lr_scheduler:
  class_path: torch.optim.lr_scheduler.StepLR
  init_args:
    step_size: 4
    gamma: 0.9
trainer:
  max_epochs: 60
  gradient_clip_val: null
