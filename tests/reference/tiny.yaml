# A Mask R-CNN small enough to store, with nothing left to chance: a batch is the whole data set, there is no
# augmentation, and every anchor and ROI is sampled. So any two programs must compute the same steps.
runtime: {mixed_precision_dtype: float32, enable_xla: false}
task:
  init_checkpoint_modules: all
  annotation_file: null
  losses: {l2_weight_decay: 0.001, rpn_score_weight: 0.03}
  model:
    num_classes: 4
    input_size: [128, 128, 3]
    min_level: 3
    max_level: 6
    anchor: {anchor_size: 3.5}
    norm_activation: {norm_momentum: 0.5, norm_epsilon: 0.01}
    backbone:
      resnet: {model_id: 18, depth_multiplier: 0.0625}
    decoder:
      fpn: {num_filters: 8}
    rpn_head: {num_filters: 8}
    roi_generator: {pre_nms_top_k: 31, num_proposals: 31}
    roi_sampler: {num_sampled_rois: 32, foreground_fraction: 1.0}
    detection_head: {num_convs: 1, num_filters: 8, fc_dims: 16}
    mask_sampler: {num_sampled_masks: 32}
    mask_head: {num_convs: 1, num_filters: 8}
  train_data:
    global_batch_size: 4
    dtype: float32
    shuffle_buffer_size: 1
    parser:
      aug_rand_hflip: false
      aug_scale_min: 1.0
      aug_scale_max: 1.0
      max_num_instances: 1
      rpn_batch_size_per_im: 10000
trainer:
  train_steps: 3
  steps_per_loop: 1
  summary_interval: 1
  checkpoint_interval: 1
  optimizer_config:
    warmup:
      linear: {warmup_steps: 1, warmup_learning_rate: 0.001}
    learning_rate:
      stepwise: {boundaries: [1, 9], values: [0.002, 0.0005, 0.0]}
