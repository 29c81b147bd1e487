# The Mask R-CNN paper's training. Its baselines are the presets mobilenetv3, resnet50 and resnet101.
#
#   orchardvision fit segment my-orchard/ --config examples/recipes/mask_rcnn_paper.yaml \
#       --from-scratch --model.preset paper
data:
  batch_size: 8
  crop_size: 512
  crops_per_photo: 70 # the paper made 35,000 samples of 500 photos
  occlusion: 0
optimizer:
  class_path: torch.optim.SGD
  init_args:
    lr: 0.0001
    momentum: 0.9
    weight_decay: 0.0001
trainer:
  max_epochs: 100
