# For --experiment=amoebanet_d_imagenet: the Cloud TPU tutorial's recipe for 256 cores.
# Batch norm sees 64 images at a time, and the gradients of the 256 groups are accumulated.
task:
  model:
    input_size: [224, 224, 3]
    backbone:
      amoebanet: {num_cells: 6}
  train_data: {global_batch_size: 16384}
trainer:
  train_epochs: 90
  num_shards: 256
  optimizer_config:
    learning_rate:
      by_epochs: {initial_learning_rate: 40.96, decay_rate: 0.94}
