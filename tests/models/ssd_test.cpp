#include "config/run_config.h"
#include "models/ssd/model.h"
#include "ops/tensor_helpers.h"

namespace headway {
namespace {

TEST(Ssd, HasThePublishedAnchorsAndParameters) {
  for (const auto& [experiment, classes, anchors, parameters] :
       {std::tuple{"ssd_mobilenet_v2_coco", "91", 1917, 6'066'431},
        {"ssd_mobilenet_v2_coco", "2", 1917, 4'611'014},
        {"ssd_mobilenet_v2_fpnlite_coco", "91", 12'804, 2'626'746},
        {"ssd_mobilenet_v2_fpnlite_coco", "2", 12'804, 2'557'860}}) {
    const Ssd model(read_ssd_config(config_with(experiment, std::string("task.model.num_classes=") + classes)),
                    MobileNetStyle::kTensorFlow, at::kCPU);
    EXPECT_EQ(model.anchors().size(0), anchors);
    std::int64_t count = 0;
    for (const WeightSpec& spec : model.layout().specs()) {
      if (spec.name.find("running_") == std::string::npos) count += c10::multiply_integers(spec.shape);
    }
    EXPECT_EQ(count, parameters);
  }
}

TEST(Ssd, FollowsTheStockSchedule) {
  const RunConfig run = read_run_config(config_with("ssd_mobilenet_v2_coco", ""));
  EXPECT_NEAR(run.schedule(0), 0.13333, 1e-7);
  EXPECT_NEAR(run.schedule(4900), 0.79281646, 1e-7);
  EXPECT_EQ(run.schedule(54'400), 0);
}

}  // namespace
}  // namespace headway
