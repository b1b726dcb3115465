#include "ops/mobile.h"

#include <ATen/Parallel.h>
#include <torch/csrc/autograd/custom_function.h>

#include "ops/batch_norm.h"
#include "ops/mobile_kernels.h"

namespace headway {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

Tensor channels_last(const Tensor& maps) { return maps.contiguous(at::MemoryFormat::ChannelsLast); }

Tensor empty_maps(at::IntArrayRef shape) { return at::empty(shape, at::kFloat, at::MemoryFormat::ChannelsLast); }

const float* floats_at(const Tensor& tensor, std::int64_t offset = 0) {
  return tensor.const_data_ptr<float>() + offset;
}

template <typename Body>
void for_each_task(std::int64_t count, const Body& body) {
  at::parallel_for(0, count, 1, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t task = begin; task < end; ++task) body(task);
  });
}

DepthwiseShape shape_of(const Tensor& input, std::int64_t stride, bool is_symmetric) {
  const auto before = [&](std::int64_t side) -> std::int64_t {
    return is_symmetric || stride == 1 || side % 2 == 1 ? 1 : 0;
  };
  return {.height = input.size(2),
          .width = input.size(3),
          .channels = input.size(1),
          .stride = stride,
          .top = before(input.size(2)),
          .left = before(input.size(3))};
}

struct Depthwise : torch::autograd::Function<Depthwise> {
  static Tensor forward(AutogradContext* context, const Tensor& input, const Tensor& kernel, std::int64_t stride,
                        bool is_symmetric) {
    const DepthwiseShape shape = shape_of(input, stride, is_symmetric);
    const Tensor taps = kernel.reshape({-1, 9}).t().contiguous();
    context->save_for_backward({input, taps});
    context->saved_data["stride"] = stride;
    context->saved_data["is_symmetric"] = is_symmetric;
    const std::int64_t rows = shape.out_height();
    Tensor output = empty_maps({input.size(0), shape.channels, rows, shape.out_width()});
    const std::int64_t in_size = input.numel() / input.size(0), out_size = output.numel() / input.size(0);
    for_each_task(input.size(0) * rows, [&](std::int64_t task) {
      depthwise_row(shape, floats_at(input, task / rows * in_size), floats_at(taps), task % rows,
                    output.data_ptr<float>() + task / rows * out_size);
    });
    return output;
  }

  static variable_list backward(AutogradContext* context, const variable_list& gradients) {
    constexpr std::int64_t kGroup = 16;
    const variable_list saved = context->get_saved_variables();
    const Tensor& input = saved[0];
    const DepthwiseShape shape =
        shape_of(input, context->saved_data["stride"].toInt(), context->saved_data["is_symmetric"].toBool());
    const std::int64_t images = input.size(0);
    const Tensor incoming = channels_last(gradients[0]);
    const Tensor of_input = empty_maps(input.sizes());
    const Tensor of_taps = at::empty({images, 9, shape.channels}, at::kFloat);
    // With more threads than images, each also takes only some channels. No sum depends on that.
    const std::int64_t groups = (shape.channels + kGroup - 1) / kGroup;
    const std::int64_t parts = std::clamp<std::int64_t>(at::get_num_threads() / images, 1, groups);
    const std::int64_t in_size = input.numel() / images, out_size = incoming.numel() / images;
    for_each_task(images * parts, [&](std::int64_t task) {
      const std::int64_t image = task / parts;
      const auto edge = [&](std::int64_t part) { return std::min(groups * part / parts * kGroup, shape.channels); };
      depthwise_gradients(shape, floats_at(input, image * in_size), floats_at(saved[1]),
                          {.of_output = floats_at(incoming, image * out_size),
                           .of_input = of_input.data_ptr<float>() + image * in_size,
                           .of_taps = of_taps.data_ptr<float>() + image * 9 * shape.channels},
                          edge(task % parts), edge(task % parts + 1));
    });
    return {of_input, of_taps.sum(0).t().contiguous().view({-1, 1, 3, 3}), {}, {}};
  }
};

// A norm's rows in chunks that do not depend on the threads, so that its sums do not either.
class Chunks {
 public:
  explicit Chunks(const NormRows& all)
      : all_(all),
        count_(std::clamp<std::int64_t>(all.rows * all.channels >> 14, 1, std::min<std::int64_t>(all.rows, 64))) {}

  // Calls body(rows, offset of their first element).
  template <typename Body>
  void for_each(const Body& body) const {
    for_each_task(count_, [&](std::int64_t chunk) { body(rows_of(chunk), offset_of(chunk)); });
  }
  // Calls body(rows, offset, sums). Returns [2, channels] in double.
  template <typename Body>
  [[nodiscard]] Tensor add_up(const Body& body) const {
    const Tensor sums = at::empty({count_, 2, all_.channels}, at::kFloat);
    for_each_task(count_, [&](std::int64_t chunk) {
      body(rows_of(chunk), offset_of(chunk), sums.data_ptr<float>() + chunk * 2 * all_.channels);
    });
    return sums.sum(0, false, at::kDouble);
  }

 private:
  [[nodiscard]] std::int64_t offset_of(std::int64_t chunk) const { return all_.rows * chunk / count_ * all_.channels; }
  [[nodiscard]] NormRows rows_of(std::int64_t chunk) const {
    NormRows some = all_;
    some.input += offset_of(chunk);
    some.rows = (offset_of(chunk + 1) - offset_of(chunk)) / all_.channels;
    return some;
  }

  NormRows all_;
  std::int64_t count_;
};

// `facts` is [4, channels]: the mean, the gain, the offset, and one over the deviation.
NormRows rows_of(const Tensor& input, const Tensor& facts, double ceiling) {
  const std::int64_t channels = input.size(1);
  return {.input = floats_at(input),
          .rows = input.numel() / channels,
          .channels = channels,
          .centre = floats_at(facts),
          .gain = floats_at(facts, channels),
          .offset = floats_at(facts, 2 * channels),
          .ceiling = static_cast<float>(ceiling)};
}

Tensor apply_norm(const Tensor& input, const Tensor& facts, double ceiling, const Tensor& shortcut) {
  Tensor output = empty_maps(input.sizes());
  Chunks(rows_of(input, facts, ceiling)).for_each([&](const NormRows& rows, std::int64_t at) {
    norm_apply(rows, shortcut.defined() ? floats_at(shortcut, at) : nullptr, output.data_ptr<float>() + at);
  });
  return output;
}

Tensor facts_of(const Tensor& mean, const Tensor& variance, const NormState& state) {
  const Tensor inverse = (variance + state.epsilon).rsqrt();
  const Tensor gain = inverse * state.scale;
  return at::stack({mean, gain, state.shift - mean * gain, inverse}).to(at::kFloat);
}

// It saves only its input, and finds the activation's mask again from that.
struct LearningNorm : torch::autograd::Function<LearningNorm> {
  static Tensor forward(AutogradContext* context, const Tensor& input, const Tensor& /*scale*/, const Tensor& /*shift*/,
                        const std::optional<Tensor>& shortcut, const NormState& state, double ceiling) {
    const std::int64_t channels = input.size(1);
    const std::int64_t rows = input.numel() / channels;
    const Tensor centre = input.select(3, input.size(3) / 2).select(2, input.size(2) / 2).mean(0).contiguous();
    const Tensor moments =
        Chunks({.input = floats_at(input), .rows = rows, .channels = channels, .centre = floats_at(centre)})
            .add_up([](const NormRows& some, std::int64_t /*at*/, float* sums) { norm_moments(some, sums); }) /
        rows;
    const Tensor mean = moments[0] + centre;
    const Tensor variance = (moments[1] - moments[0].square()).clamp_min(0);
    state.mean.lerp_(mean.to(at::kFloat), state.share);
    state.variance.lerp_((variance * (static_cast<double>(rows) / static_cast<double>(rows - 1))).to(at::kFloat),
                         state.share);
    const Tensor facts = facts_of(mean, variance, state);
    context->save_for_backward({input, facts});
    context->saved_data["ceiling"] = ceiling;
    context->saved_data["adds"] = shortcut.has_value();
    return apply_norm(input, facts, ceiling, shortcut.value_or(Tensor()));
  }

  static variable_list backward(AutogradContext* context, const variable_list& gradients) {
    const variable_list saved = context->get_saved_variables();
    const Tensor& facts = saved[1];
    const NormRows all = rows_of(saved[0], facts, context->saved_data["ceiling"].toDouble());
    const Tensor incoming = channels_last(gradients[0]);
    const Tensor sums = Chunks(all).add_up([&](const NormRows& rows, std::int64_t at, float* out) {
      norm_gradient_sums(rows, floats_at(incoming, at), out);
    });
    const Tensor of_scale = sums[1] * facts[3];
    const Tensor terms = (at::stack({sums[0], of_scale * facts[3]}) * facts[1] / all.rows).to(at::kFloat);
    const Tensor of_input = empty_maps(incoming.sizes());
    Chunks(all).for_each([&](const NormRows& rows, std::int64_t at) {
      norm_input_gradient(rows, floats_at(incoming, at), floats_at(terms), of_input.data_ptr<float>() + at);
    });
    return {of_input,
            of_scale.to(at::kFloat),
            sums[0].to(at::kFloat),
            context->saved_data["adds"].toBool() ? incoming : Tensor(),
            {},
            {}};
  }
};

}  // namespace

Tensor convolve_depthwise(const Tensor& input, const Tensor& kernel, std::int64_t stride, Padding padding, Form form) {
  if (form == Form::kTuned && input.scalar_type() == at::kFloat)
    return Depthwise::apply(channels_last(input), kernel, stride, padding == Padding::kSymmetric);
  return convolve(input, kernel, {}, stride, padding, Form::kPortable);
}

Tensor norm_activate_add(const Tensor& input, const NormState& state, Activation activation, const Tensor& shortcut,
                         Form form) {
  const double ceiling = std::array<double, 3>{0, INFINITY, 6}.at(static_cast<std::size_t>(activation));
  const bool is_tuned = form == Form::kTuned && input.scalar_type() == at::kFloat;
  
  const bool is_lone = state.learns && input.numel() == input.size(1);
  const auto added = shortcut.defined() && is_tuned ? std::optional(channels_last(shortcut)) : std::nullopt;
  if (is_tuned && state.learns && !is_lone)
    return LearningNorm::apply(channels_last(input), state.scale, state.shift, added, state, ceiling);
  if (is_tuned && !state.learns && !at::GradMode::is_enabled())
    return apply_norm(channels_last(input), facts_of(state.mean, state.variance, state), ceiling,
                      added.value_or(Tensor()));
  return activate_add(batch_norm(input, state, {}, form), activation, shortcut);
}

Tensor activate_add(Tensor values, Activation activation, const Tensor& shortcut) {
  if (activation == Activation::kRelu) values.relu_();
  if (activation == Activation::kRelu6) at::hardtanh_(values, 0, 6);
  return shortcut.defined() ? values + shortcut : values;
}

}  // namespace headway
