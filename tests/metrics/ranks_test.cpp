#include "metrics/ranks.h"

#include <cmath>

#include "support/helpers.h"

namespace headway {
namespace {

TEST(RankScore, CountsFromOne) {
  RankScore score;
  const std::vector<float> logits{0, 5, 3, 4};
  for (const std::int64_t label : {1, 1, 3, 0}) score.add(logits, label);
  EXPECT_EQ(score.top_k_accuracy(1), 0.5);
  EXPECT_EQ(score.top_k_accuracy(3), 0.75);
  EXPECT_EQ(score.top_k_accuracy(99), 1);
  EXPECT_EQ(score.mean_rank(), 2);
}

TEST(RankScore, GivesNothingForEqualOrBrokenLogits) {
  RankScore equal, broken;
  for (std::int64_t label = 0; label < 4; ++label) {
    equal.add(std::vector<float>(4), label);
    broken.add(std::vector<float>{1, NAN, 2, 3}, label);
  }
  EXPECT_EQ(equal.top_k_accuracy(1), 0.25);
  EXPECT_EQ(broken.top_k_accuracy(3), 0);
}

}  // namespace
}  // namespace headway
