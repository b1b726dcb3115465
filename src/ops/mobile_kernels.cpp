#include "ops/mobile_kernels.h"

#include <algorithm>

// Highway compiles this file once for each instruction set, and picks one when it first runs.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/mobile_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "ops/channels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace headway::HWY_NAMESPACE {

// Calls body(tap, offset of its input pixel) for each tap of an output pixel that lies inside the image.
template <typename Body>
HWY_INLINE void for_each_tap(const DepthwiseShape& shape, std::int64_t row, std::int64_t column, const Body& body) {
  const std::int64_t y = row * shape.stride - shape.top;
  const std::int64_t x = column * shape.stride - shape.left;
  const std::int64_t corner = (y * shape.width + x) * shape.channels;
  const std::int64_t down = shape.width * shape.channels;
  if (y >= 0 && x >= 0 && y + 3 <= shape.height && x + 3 <= shape.width) {
#pragma GCC unroll 9
    for (int tap = 0; tap < 9; ++tap) body(tap, corner + tap / 3 * down + tap % 3 * shape.channels);
    return;
  }
#pragma GCC unroll 9
  for (int tap = 0; tap < 9; ++tap) {
    if (y + tap / 3 >= 0 && y + tap / 3 < shape.height && x + tap % 3 >= 0 && x + tap % 3 < shape.width)
      body(tap, corner + tap / 3 * down + tap % 3 * shape.channels);
  }
}

// Channels go round inside short stretches of a row, so that memory is walked nearly in order.
constexpr std::int64_t kStretch = 8;

void row_of_depthwise(const DepthwiseShape shape, const float* input, const float* taps, std::int64_t row,
                      float* output) {
  const std::int64_t columns = shape.out_width();
  float* out = output + row * columns * shape.channels;
  for (std::int64_t first = 0; first < columns; first += kStretch) {
    for_each_channel(0, shape.channels, [&](auto d, std::int64_t channel) HWY_ATTR {
      hn::Vec<decltype(d)> weights[9];
#pragma GCC unroll 9
      for (int tap = 0; tap < 9; ++tap) weights[tap] = hn::LoadU(d, taps + tap * shape.channels + channel);
      for (std::int64_t column = first; column < std::min(first + kStretch, columns); ++column) {
        auto sum = hn::Zero(d);
        for_each_tap(shape, row, column, [&](int tap, std::int64_t at) HWY_ATTR {
          sum = hn::MulAdd(weights[tap], hn::LoadU(d, input + at + channel), sum);
        });
        hn::StoreU(sum, d, out + column * shape.channels + channel);
      }
    });
  }
}

void gradients_of_depthwise(const DepthwiseShape shape, const float* input, const float* taps,
                            const DepthwiseGradients gradients, std::int64_t begin, std::int64_t end) {
  const std::int64_t columns = shape.out_width();
  const auto clear = [&](float* pixels, std::int64_t count) {
    if (end - begin == shape.channels) return void(std::fill_n(pixels, count * shape.channels, 0.0F));
    for (std::int64_t i = 0; i < count; ++i) std::fill_n(pixels + i * shape.channels + begin, end - begin, 0.0F);
  };
  clear(gradients.of_taps, 9);
  for (std::int64_t row = 0, cleared = 0; row < shape.out_height(); ++row) {
    // Rows are cleared just before their first use, while they stay in the cache.
    for (; cleared < std::min(row * shape.stride - shape.top + 3, shape.height); ++cleared)
      clear(gradients.of_input + cleared * shape.width * shape.channels, shape.width);
    const float* incoming = gradients.of_output + row * columns * shape.channels;
    for (std::int64_t first = 0; first < columns; first += kStretch) {
      for_each_channel(begin, end, [&](auto d, std::int64_t channel) HWY_ATTR {
        hn::Vec<decltype(d)> weights[9], sums[9];
#pragma GCC unroll 9
        for (int tap = 0; tap < 9; ++tap) {
          weights[tap] = hn::LoadU(d, taps + tap * shape.channels + channel);
          sums[tap] = hn::Zero(d);
        }
        for (std::int64_t column = first; column < std::min(first + kStretch, columns); ++column) {
          const auto gradient = hn::LoadU(d, incoming + column * shape.channels + channel);
          for_each_tap(shape, row, column, [&](int tap, std::int64_t at) HWY_ATTR {
            float* to = gradients.of_input + at + channel;
            sums[tap] = hn::MulAdd(gradient, hn::LoadU(d, input + at + channel), sums[tap]);
            hn::StoreU(hn::MulAdd(gradient, weights[tap], hn::LoadU(d, to)), d, to);
          });
        }
#pragma GCC unroll 9
        for (int tap = 0; tap < 9; ++tap) {
          float* to = gradients.of_taps + tap * shape.channels + channel;
          hn::StoreU(hn::Add(sums[tap], hn::LoadU(d, to)), d, to);
        }
      });
    }
  }
}

// Calls body(tag, channel, first element, end) for columns of a few rows at a time.
template <typename Body>
HWY_INLINE void for_each_column(const NormRows& norm, const Body& body) {
  const std::int64_t rows_at_once = std::clamp<std::int64_t>(512 / norm.channels, 4, 32);
  for (std::int64_t row = 0; row < norm.rows; row += rows_at_once) {
    const std::int64_t end = std::min(row + rows_at_once, norm.rows) * norm.channels;
    for_each_channel(0, norm.channels, [&](auto d, std::int64_t channel) HWY_ATTR {
      body(d, channel, row * norm.channels + channel, end);
    });
  }
}

template <typename Tag, typename Vector>
HWY_INLINE void add_to_sums(Tag d, Vector first, Vector second, float* sums, std::int64_t channels) {
  hn::StoreU(hn::Add(first, hn::LoadU(d, sums)), d, sums);
  hn::StoreU(hn::Add(second, hn::LoadU(d, sums + channels)), d, sums + channels);
}

template <typename Tag, typename Vector>
HWY_INLINE Vector past_clip(Tag d, float ceiling, Vector gradient, Vector normed) {
  return ceiling > 0
             ? hn::IfThenElseZero(hn::And(hn::Gt(normed, hn::Zero(d)), hn::Lt(normed, hn::Set(d, ceiling))), gradient)
             : gradient;
}

void moments_of_norm(const NormRows norm, float* sums) {
  std::fill_n(sums, 2 * norm.channels, 0.0F);
  for_each_column(norm, [&](auto d, std::int64_t channel, std::int64_t at, std::int64_t end) HWY_ATTR {
    const auto centre = hn::LoadU(d, norm.centre + channel);
    auto sum = hn::Zero(d), squares = hn::Zero(d);
    for (; at < end; at += norm.channels) {
      const auto difference = hn::Sub(hn::LoadU(d, norm.input + at), centre);
      sum = hn::Add(sum, difference);
      squares = hn::MulAdd(difference, difference, squares);
    }
    add_to_sums(d, sum, squares, sums + channel, norm.channels);
  });
}

void output_of_norm(const NormRows norm, const float* shortcut, float* output) {
  for_each_column(norm, [&](auto d, std::int64_t channel, std::int64_t at, std::int64_t end) HWY_ATTR {
    const auto gain = hn::LoadU(d, norm.gain + channel), offset = hn::LoadU(d, norm.offset + channel);
    for (; at < end; at += norm.channels) {
      auto value = hn::MulAdd(hn::LoadU(d, norm.input + at), gain, offset);
      if (norm.ceiling > 0) {  // These comparisons let a NaN through.
        const auto ceiling = hn::Set(d, norm.ceiling);
        value = hn::IfThenElse(hn::Gt(value, ceiling), ceiling, hn::IfThenZeroElse(hn::Lt(value, hn::Zero(d)), value));
      }
      hn::StoreU(shortcut != nullptr ? hn::Add(value, hn::LoadU(d, shortcut + at)) : value, d, output + at);
    }
  });
}

void gradient_sums_of_norm(const NormRows norm, const float* gradient, float* sums) {
  std::fill_n(sums, 2 * norm.channels, 0.0F);
  for_each_column(norm, [&](auto d, std::int64_t channel, std::int64_t at, std::int64_t end) HWY_ATTR {
    const auto gain = hn::LoadU(d, norm.gain + channel), offset = hn::LoadU(d, norm.offset + channel);
    const auto centre = hn::LoadU(d, norm.centre + channel);
    auto sum = hn::Zero(d), products = hn::Zero(d);
    for (; at < end; at += norm.channels) {
      const auto value = hn::LoadU(d, norm.input + at);
      const auto passed = past_clip(d, norm.ceiling, hn::LoadU(d, gradient + at), hn::MulAdd(value, gain, offset));
      sum = hn::Add(sum, passed);
      products = hn::MulAdd(passed, hn::Sub(value, centre), products);
    }
    add_to_sums(d, sum, products, sums + channel, norm.channels);
  });
}

void input_gradient_of_norm(const NormRows norm, const float* gradient, const float* terms, float* output) {
  for_each_column(norm, [&](auto d, std::int64_t channel, std::int64_t at, std::int64_t end) HWY_ATTR {
    const auto gain = hn::LoadU(d, norm.gain + channel), offset = hn::LoadU(d, norm.offset + channel);
    const auto centre = hn::LoadU(d, norm.centre + channel);
    const auto constant = hn::LoadU(d, terms + channel), slope = hn::LoadU(d, terms + norm.channels + channel);
    for (; at < end; at += norm.channels) {
      const auto value = hn::LoadU(d, norm.input + at);
      const auto passed = past_clip(d, norm.ceiling, hn::LoadU(d, gradient + at), hn::MulAdd(value, gain, offset));
      hn::StoreU(hn::MulSub(gain, passed, hn::MulAdd(slope, hn::Sub(value, centre), constant)), d, output + at);
    }
  });
}

}  // namespace headway::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headway {

HWY_EXPORT(row_of_depthwise);
HWY_EXPORT(gradients_of_depthwise);
HWY_EXPORT(moments_of_norm);
HWY_EXPORT(output_of_norm);
HWY_EXPORT(gradient_sums_of_norm);
HWY_EXPORT(input_gradient_of_norm);

void depthwise_row(const DepthwiseShape& shape, const float* input, const float* taps, std::int64_t row,
                   float* output) {
  HWY_DYNAMIC_DISPATCH(row_of_depthwise)(shape, input, taps, row, output);
}

void depthwise_gradients(const DepthwiseShape& shape, const float* input, const float* taps,
                         const DepthwiseGradients& gradients, std::int64_t begin, std::int64_t end) {
  HWY_DYNAMIC_DISPATCH(gradients_of_depthwise)(shape, input, taps, gradients, begin, end);
}

void norm_moments(const NormRows& norm, float* sums) { HWY_DYNAMIC_DISPATCH(moments_of_norm)(norm, sums); }

void norm_apply(const NormRows& norm, const float* shortcut, float* output) {
  HWY_DYNAMIC_DISPATCH(output_of_norm)(norm, shortcut, output);
}

void norm_gradient_sums(const NormRows& norm, const float* gradient, float* sums) {
  HWY_DYNAMIC_DISPATCH(gradient_sums_of_norm)(norm, gradient, sums);
}

void norm_input_gradient(const NormRows& norm, const float* gradient, const float* terms, float* output) {
  HWY_DYNAMIC_DISPATCH(input_gradient_of_norm)(norm, gradient, terms, output);
}

}  // namespace headway
#endif
