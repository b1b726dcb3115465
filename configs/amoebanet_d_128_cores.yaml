# For --experiment=amoebanet_d_imagenet: the Cloud TPU tutorial's recipe for 128 cores.
# Batch norm sees 64 images at a time, and the gradients of the 128 groups are accumulated.
task:
  model:
    input_size: [224, 224, 3]
    backbone:
      amoebanet: {num_cells: 6}
  train_data: {global_batch_size: 8192}
trainer:
  train_epochs: 60
  num_shards: 128
  optimizer_config:
    learning_rate:
      by_epochs: {initial_learning_rate: 20.48, decay_rate: 0.91}
