#include "config/overrides.h"
#include "config/run_config.h"
#include "support/helpers.h"

namespace headway {
namespace {

ConfigTree with(const std::string& yaml) {
  return config_with("maskrcnn_shapes", "{trainer: {optimizer_config: " + yaml + "}}");
}

TEST(WeightAveraging, IsOffUntilSetAndSurvivesParamsYaml) {
  for (const auto& [yaml, is_on] :
       {std::pair{"{}", false}, {"{ema: null}", false}, {"{ema: {}}", true}, {"{ema: {start_step: 3}}", true}}) {
    EXPECT_EQ(read_run_config(with(yaml)).average.has_value(), is_on) << yaml;
    ConfigTree reread = with(is_on ? "{}" : "{ema: {}}");
    reread.apply(parse_yaml(with(yaml).to_yaml(), "params.yaml"));
    EXPECT_EQ(read_run_config(reread).average.has_value(), is_on) << yaml;
  }
  EXPECT_THAT(error_of([] { return with("{ema: true}"); }), HasSubstr("a group of settings"));
}

TEST(OptimizerSettings, NameABadPatternOrAnUnevenSplit) {
  EXPECT_THAT(error_of([] {
                return read_run_config(with("{optimizer: {type: lars, lars: {exclude_from_weight_decay: ['(']}}}"));
              }),
              AllOf(HasSubstr("not a valid regular expression: ("), HasSubstr("lars.exclude_from_weight_decay")));
  EXPECT_THAT(
      error_of([] { return read_run_config(config_with("maskrcnn_shapes", "trainer.gradient_accumulation_steps=3")); }),
      HasSubstr("a divisor of the global_batch_size of 8"));
}

}  // namespace
}  // namespace headway
