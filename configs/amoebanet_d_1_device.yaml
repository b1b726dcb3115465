# For --experiment=amoebanet_d_imagenet: the Cloud TPU tutorial's recipe for one device.
# Batch norm sees 128 images at a time, and the gradients of the 8 groups are accumulated.
task:
  model:
    input_size: [224, 224, 3]
    backbone:
      amoebanet: {num_cells: 6}
  train_data: {global_batch_size: 1024}
trainer:
  train_epochs: 35
  num_shards: 8
  optimizer_config:
    learning_rate:
      by_epochs: {initial_learning_rate: 2.56, decay_rate: 0.88, warmup_epochs: 0.35}
