# For --experiment=amoebanet_d_imagenet: the Cloud TPU tutorial's recipe for 32 cores.
# Batch norm sees 128 images at a time, and the gradients of the 32 groups are accumulated.
task:
  model:
    input_size: [224, 224, 3]
    backbone:
      amoebanet: {num_cells: 6}
  train_data: {global_batch_size: 4096}
trainer:
  train_epochs: 35
  num_shards: 32
  optimizer_config:
    learning_rate:
      by_epochs: {initial_learning_rate: 10.24, decay_rate: 0.88, warmup_epochs: 0.35}
