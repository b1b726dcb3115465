#include "ops/convolution.h"

#include "ops/conv_method.h"
#include "ops/fixed_kernels.h"
#include "ops/tensor_helpers.h"

namespace headway {
namespace {

TEST(Convolution, PadsAsTensorFlowOrAsPyTorch) {
  const auto first_row = [](std::int64_t side, std::int64_t window, Padding padding) {
    const Tensor sums = convolve(at::zeros({1, 1, 1, side}) + 1,
                                 {at::zeros({1, 1, window, window}) + 1, {}, 2, padding}, Form::kPortable);
    return values_of(sums);
  };
  EXPECT_THAT(first_row(4, 3, Padding::kSame), ElementsAre(3, 2));
  EXPECT_THAT(first_row(5, 3, Padding::kSame), ElementsAre(2, 3, 2));
  EXPECT_THAT(first_row(4, 3, Padding::kSymmetric), ElementsAre(2, 3));
  EXPECT_THAT(first_row(8, 7, Padding::kSame), ElementsAre(5, 7, 6, 4));
}

TEST(Convolution, HasTheRightGradientsWithVeryFewChannels) {
  for (const auto& [in, window] : {std::array{4, 1}, {7, 1}, {4, 3}, {17, 1}}) {
    const std::vector<Tensor> inputs{uniform({4, 32, 32, in}, -1, 1).permute({0, 3, 1, 2}).requires_grad_(),
                                     uniform({3, in, window, window}, -1, 1, 2).requires_grad_()};
    const auto run = [&](at::ScalarType type) {
      return with_gradients(convolve(inputs[0].to(type), {.kernel = inputs[1].to(type), .stride = 2}, Form::kTuned),
                            inputs);
    };
    const std::vector<Tensor> exact = run(at::kDouble);
    const std::vector<Tensor> found = run(at::kFloat);
    for (std::size_t i = 0; i < exact.size(); ++i) EXPECT_LT(relative_error(found[i], exact[i]), 1e-5) << in;
  }
}

TEST(FixedKernels, EqualTheDirectSumForAnyWindow) {
  // Input and output channels, the window's height and width, and the stride.
  for (const auto& [in, out, h, w, stride] : {std::array{3, 32, 7, 7, 2},
                                              {700, 77, 1, 1, 1},
                                              {9, 5, 1, 1, 2},
                                              {50, 40, 1, 7, 1},
                                              {8, 99, 7, 1, 1},
                                              {5, 8, 3, 3, 2}}) {
    for (const Padding padding : {Padding::kSame, Padding::kSymmetric, Padding::kNone}) {
      const Tensor input = uniform({in == 3 ? 20 : 2, in, 10, 13}, -1, 1), kernel = uniform({out, in, h, w}, -1, 1, 2);
      const Tensor exact =
          convolve(input.to(at::kDouble), {kernel.to(at::kDouble), {}, stride, padding}, Form::kPortable);
      const FixedKernels fixed({kernel});
      const Convolution conv{kernel, {}, stride, padding};
      ASSERT_EQ(&method_for(input, conv), &kFixed);
      expect_tuned_equals({exact}, 1e-5, [&] { return std::vector{convolve(input, conv, Form::kTuned)}; });
    }
  }
}

TEST(Winograd, EqualsTheDirectSumInBothDirectionsOnEveryInstructionSet) {
  // Images, input and output channels, height and width. The tile counts are odd, or span several blocks.
  for (const auto& [n, in, out, h, w] : {std::array{37, 32, 64, 3, 1},
                                         {41, 96, 32, 7, 7},
                                         {1, 64, 64, 33, 18},
                                         {5, 32, 32, 14, 5},
                                         {9, 32, 32, 8, 12}}) {
    const std::vector<Tensor> inputs{uniform({n, in, h, w}, -1, 1).requires_grad_(),
                                     uniform({out, in, 3, 3}, -1, 1, 2).requires_grad_(),
                                     uniform({out}, -1, 1).requires_grad_()};
    ASSERT_TRUE(kWinograd.suits(inputs[0], {inputs[1]}));
    const auto run = [&](Form form, at::ScalarType type) {
      return with_gradients(convolve(inputs[0].to(type), {inputs[1].to(type), inputs[2].to(type)}, form), inputs);
    };
    expect_tuned_equals(run(Form::kPortable, at::kDouble), 1e-5, [&] { return run(Form::kTuned, at::kFloat); });
  }
}

}  // namespace
}  // namespace headway
