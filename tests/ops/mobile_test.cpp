#include "ops/mobile.h"

#include "ops/tensor_helpers.h"

namespace headway {
namespace {

// Images, channels, height and width: whole vectors and not, odd and even sides, and a single pixel.
constexpr std::array<std::array<int, 4>, 5> kShapes{
    {{2, 32, 9, 12}, {3, 24, 10, 7}, {5, 144, 2, 3}, {4, 7, 5, 5}, {9, 16, 1, 1}}};

Tensor maps(const std::array<int, 4>& shape, std::uint64_t seed = 1) {
  return uniform({shape[0], shape[2], shape[3], shape[1]}, -1, 3, seed).permute({0, 3, 1, 2}).requires_grad_();
}

TEST(Depthwise, IsTheSameInBothFormsAndDirections) {
  for (const auto& shape : kShapes) {
    const std::vector<Tensor> inputs{maps(shape), uniform({shape[1], 1, 3, 3}, -1, 1, 2).requires_grad_()};
    for (const std::int64_t stride : {1, 2}) {
      for (const Padding padding : {Padding::kSame, Padding::kSymmetric}) {
        const auto run = [&](Form form, at::ScalarType type) {
          return with_gradients(convolve_depthwise(inputs[0].to(type), inputs[1].to(type), stride, padding, form),
                                inputs);
        };
        expect_tuned_equals(run(Form::kPortable, at::kDouble), 1e-5, [&] { return run(Form::kTuned, at::kFloat); });
      }
    }
  }
}

TEST(NormActivateAdd, IsTheSameInBothFormsAndDirections) {
  using enum Activation;
  for (const auto& shape : kShapes) {
    for (const auto& [learns, activation] : {std::pair{true, kRelu6}, {true, kRelu}, {true, kNone}, {false, kRelu6}}) {
      const bool clips = activation != kNone;
      const std::int64_t channels = shape[1];
      std::vector<Tensor> inputs{maps(shape), uniform({channels}, -5, 5, 2).requires_grad_(),
                                 uniform({channels}, 0, 3, 3).requires_grad_()};
      if (!clips) inputs.push_back(maps(shape, 4));
      const auto run = [&](Form form, at::ScalarType type) {
        const NormState state{.scale = inputs[1].to(type),
                              .shift = inputs[2].to(type),
                              .mean = uniform({channels}, 0, 2, 5).to(type),
                              .variance = uniform({channels}, 1, 2, 6).to(type),
                              .learns = learns,
                              .share = 0.3,
                              .epsilon = 1e-3};
        std::vector<Tensor> results = with_gradients(
            norm_activate_add(inputs[0].to(type), state, activation, clips ? Tensor() : inputs[3].to(type), form),
            inputs);
        results.insert(results.end(), {state.mean, state.variance});
        return results;
      };
      expect_tuned_equals(run(Form::kPortable, at::kDouble), 2e-5, [&] { return run(Form::kTuned, at::kFloat); });
    }
  }
}

}  // namespace
}  // namespace headway
