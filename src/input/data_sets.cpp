#include "input/data_sets.h"

namespace headway {

DataSets::DataSets(FileSystem& files, const ConfigTree& tree, const std::string& model_dir, Pulse pulse,
                   const Peers& peers)
    : files_(files),
      pulse_(std::move(pulse)),
      peers_(peers),
      sets_{{{.config = read_data_config(tree, false)}, {.config = read_data_config(tree, true)}}} {
  for (Set& set : sets_) set.config.index_folder = model_dir.empty() ? "" : join_path(model_dir, "indexes");
}

const DataSets::Set& DataSets::attempt(bool training) {
  Set& set = sets_.at(training ? 1 : 0);
  try {
    if (!set.shards && !set.failure) set.shards = std::make_shared<ShardSet>(files_, set.config, pulse_, peers_);
  } catch (const Error&) {
    set.failure = std::current_exception();
  }
  return set;
}

std::shared_ptr<ShardSet> DataSets::open(bool training) {
  const Set& set = attempt(training);
  if (set.failure) std::rethrow_exception(set.failure);
  return set.shards;
}

void DataSets::prepare(Mode mode) {
  if (trains(mode)) attempt(true);
  if (evaluates(mode)) attempt(false);
}

}  // namespace headway
