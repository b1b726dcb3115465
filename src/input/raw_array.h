#pragma once

#include "input/batch.h"
#include "records/example.h"

namespace headway {

// The one byte string under `key`, which must be an array of `spec`, as tf.io.decode_raw reads it. Otherwise it throws
// UserError with the types and the shape that would fit, under the names of their settings.
std::string_view raw_array(const Example& example, const std::string& key, const FieldSpec& spec,
                           std::string_view type_setting, std::string_view shape_setting);

}  // namespace headway
