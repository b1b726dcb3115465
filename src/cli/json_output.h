#pragma once

#include "base/json_optional.h"
#include "base/log.h"

namespace headway {

using Json = nlohmann::ordered_json;

inline void print_json(const Json& result) {
  print_result(result.dump(-1, ' ', false, Json::error_handler_t::replace));
}

}  // namespace headway
