#pragma once

#include <functional>

#include "ops/norm_kernels.h"
#include "ops/tensor.h"

// How the tuned convolutions read and write maps, so that a batch norm happens while the pixels are in the cache. All
// maps are float32 with channels last, and pixels are counted through all images.
namespace headway {

Tensor channels_last(const Tensor& maps);
Tensor empty_maps(at::IntArrayRef shape, at::ScalarType type = at::kFloat);

// Equal ranges of [0, size), for threads to share. They do not depend on the threads, so no sum does either.
class Tasks {
 public:
  // Each has at least `least`, if there are that many.
  Tasks(std::int64_t size, std::int64_t least);
  [[nodiscard]] std::int64_t count() const { return count_; }
  // Calls body(task, begin, end).
  void run(const std::function<void(std::int64_t, std::int64_t, std::int64_t)>& body) const;

  // The sum of `parts`, which has a row for each task.
  [[nodiscard]] Tensor add_up(const Tensor& parts) const;

 private:
  std::int64_t size_, count_;
};

// Maps that are computed as they are read: `maps` themselves, their norm and activation if there are `facts`, or if
// there is a `gradient` of that too, the gradient of `maps`.
struct Pixels {
  Tensor maps;
  Tensor facts;  // [4, channels]: NormRows' centre, gain and offset, and one over the deviation.
  float ceiling = 0;
  Tensor gradient;
  Tensor terms;  // As norm_input_gradient() takes them.
  // If set, `maps` hold only their shape, and source(first, count, room) computes their values for read().
  std::function<void(std::int64_t, std::int64_t, float*)> source;

  [[nodiscard]] std::int64_t channels() const { return maps.size(1); }
  [[nodiscard]] std::int64_t count() const { return maps.numel() / channels(); }
  [[nodiscard]] NormRows rows(std::int64_t first, std::int64_t count) const;
  // Returns `room`, or the maps' own memory.
  const float* read(std::int64_t first, std::int64_t count, float* room) const;
  // All of them, with `shortcut` added before the activation.
  [[nodiscard]] Tensor whole(const Tensor& shortcut = {}) const;
};

// Two sums for each channel of the maps that are being written.
class PixelSums {
 public:
  // None.
  PixelSums() = default;
  // Of the values and their squares.
  static PixelSums moments() { return {Kind::kMoments, {}}; }
  // Those of norm_gradient_sums(), for a gradient of `normed`.
  static PixelSums of_gradient(Pixels normed) { return {Kind::kGradient, std::move(normed)}; }

  void start(const Tasks& tasks, const Tensor& written);
  // On the task's thread, for pixels that it has just written.
  void add(std::int64_t task, std::int64_t first, std::int64_t count);
  // In place of those two.
  void add_all(const Tensor& written);
  // [2, channels]
  [[nodiscard]] std::vector<double> total() const;

 private:
  enum class Kind : std::uint8_t { kNone, kMoments, kGradient };
  struct Part {
    std::vector<float> sums;
    const float* centre = nullptr;  // Moments are taken about one of its pixels, which keeps their digits.
    std::int64_t count = 0;
  };

  PixelSums(Kind kind, Pixels normed) : kind_(kind), normed_(std::move(normed)) {}

  Kind kind_ = Kind::kNone;
  Pixels normed_;
  Tensor written_;
  std::vector<Part> parts_;
};

}  // namespace headway
