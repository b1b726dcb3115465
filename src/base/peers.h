#pragma once

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

namespace headway {

// Another rank is gone. It is no Error, as handling one of those may take all the ranks.
class RankLost : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The ranks of a job. All must make the same calls in the same order, and any call may throw RankLost.
// This class itself is a job of one rank.
class Peers {
 public:
  virtual ~Peers() = default;

  [[nodiscard]] virtual std::int64_t rank() const { return 0; }
  [[nodiscard]] virtual std::int64_t size() const { return 1; }
  // The leader alone writes the run's files and logs.
  [[nodiscard]] bool leads() const { return rank() == 0; }

  // The leader gets each rank's bytes, and the others get none.
  [[nodiscard]] virtual std::vector<std::string> gather(std::string bytes) const { return {std::move(bytes)}; }
  // All get the leader's bytes.
  [[nodiscard]] virtual std::string broadcast(std::string bytes) const { return bytes; }

  // If `action` throws an Error on any rank, all throw that of the first such rank. It must make no call of these.
  void together(const std::function<void()>& action) const;
  // The same for an action that only the leader takes.
  void on_leader(const std::function<void()>& action) const;
};

const Peers& no_peers();

}  // namespace headway
