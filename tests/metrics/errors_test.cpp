#include "metrics/errors.h"

#include "support/helpers.h"

namespace headway {
namespace {

// The example of torchmetrics' documentation, which gives 18.4030.
TEST(SiSdr, IgnoresTheScaleAndStaysFinite) {
  const std::vector<float> reference{3, -0.5, 2, 7};
  const std::vector<float> silence(4);
  EXPECT_NEAR(si_sdr(std::vector<float>{2.5, 0, 2, 8}, reference).value_or(0), 18.4030, 1e-4);
  EXPECT_NEAR(si_sdr(std::vector<float>{25, 0, 20, 80}, reference).value_or(0), 18.4030, 1e-4);
  EXPECT_EQ(si_sdr(reference, reference), 80);
  EXPECT_EQ(si_sdr(silence, reference), -80);
  EXPECT_EQ(si_sdr(reference, silence), std::nullopt);
}

}  // namespace
}  // namespace headway
