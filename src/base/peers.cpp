#include "base/peers.h"

#include <algorithm>

#include "base/error.h"
#include "base/pack.h"
#include "base/text.h"

namespace headway {
namespace {

struct Failure {
  std::int64_t rank = 0;
  ExitCode code = ExitCode::kProblem;
  bool is_damage = false;
  std::string what, where, hint;

  template <typename Archive>
  void serialize(Archive& archive) {
    archive(rank, code, is_damage, what, where, hint);
  }

  [[noreturn]] void raise() const {
    if (code == ExitCode::kBadRequest) throw UserError(what, where, hint);
    if (code == ExitCode::kInterrupted) throw Error(code, what, where, hint);
    if (is_damage) throw DataError(what, where, hint);
    throw IoError(what, where, hint);
  }
};

}  // namespace

void Peers::together(const std::function<void()>& action) const {
  if (size() == 1) return action();
  std::exception_ptr own;
  std::string packed;
  try {
    action();
  } catch (Error& error) {
    if (!leads()) error.locate(concat("rank ", rank()));
    own = std::current_exception();
    packed = pack(Failure{.rank = rank(),
                          .code = error.code(),
                          .is_damage = dynamic_cast<const DataError*>(&error) != nullptr,
                          .what = error.what(),
                          .where = error.where(),
                          .hint = error.hint()});
  }
  std::vector<std::string> failures = gather(packed);
  std::erase(failures, "");
  const std::string first = broadcast(failures.empty() ? "" : failures[0]);
  if (first.empty()) return;
  const auto failure = unpack<Failure>(first);
  if (failure.rank == rank()) std::rethrow_exception(own);
  failure.raise();
}

void Peers::on_leader(const std::function<void()>& action) const {
  together([&] {
    if (leads()) action();
  });
}

const Peers& no_peers() {
  static const Peers alone;
  return alone;
}

}  // namespace headway
