# Writes the source file that holds the text of the schemas and experiments, as config/experiments.h declares it.
file(GLOB config_files CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}/configs" configs/schema/*
     configs/experiments/*.yaml)
set(entries "")
foreach(config_file IN LISTS config_files)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "configs/${config_file}")
  file(READ "configs/${config_file}" text)
  string(REPLACE ".yaml" "" name "${config_file}")
  string(APPEND entries "{\"${name}\", R\"yaml(${text})yaml\"},\n")
endforeach()

set(BUILT_IN_CONFIGS "${PROJECT_BINARY_DIR}/built_in_configs.cpp")
file(CONFIGURE OUTPUT "${BUILT_IN_CONFIGS}" @ONLY CONTENT [[
#include "config/experiments.h"
const std::map<std::string, std::string>& headway::built_in_configs() {
  static const std::map<std::string, std::string> configs{@entries@};
  return configs;
}
]])
