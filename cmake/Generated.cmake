# Sources made at build time, so that nothing generated or vendored is committed.

set(generated_dir ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated_dir})

add_custom_command(
  OUTPUT ${generated_dir}/onnx-ml.pb-c.c ${generated_dir}/onnx-ml.pb-c.h
  COMMAND ${Python3_EXECUTABLE} ${PROJECT_SOURCE_DIR}/onnx_io/generate_messages.py ${generated_dir}
  DEPENDS onnx_io/generate_messages.py ${onnx_package}/onnx-ml.proto
  VERBATIM)

add_custom_command(
  OUTPUT ${generated_dir}/schemas.c
  COMMAND ${Python3_EXECUTABLE} -X utf8 ${PROJECT_SOURCE_DIR}/ops/generate_schemas.py
          ${PROJECT_SOURCE_DIR}/ops/contrib.toml ${generated_dir}/schemas.c
  DEPENDS ops/generate_schemas.py ops/contrib.toml ${onnx_package}/onnx-ml.proto
  VERBATIM)

file(GLOB families CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/ops/families/*.c)
list(TRANSFORM families REPLACE "^.*/(.*)\\.c$" "rg_\\1_ops")
list(JOIN families "[], " declared)
list(JOIN families ", " tables)
file(CONFIGURE OUTPUT ${generated_dir}/families.c CONTENT [[
#include "ops/op.h"
extern const rg_op ${declared}[];
const rg_op *const rg_op_families[] = {${tables}, NULL};
]])

file(GLOB_RECURSE rule_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/rules/*.yaml)
add_custom_command(
  OUTPUT ${generated_dir}/shipped.c
  COMMAND ${Python3_EXECUTABLE} ${PROJECT_SOURCE_DIR}/engine/language/embed_rules.py
          ${PROJECT_SOURCE_DIR}/rules ${generated_dir}/shipped.c ${rule_files}
  DEPENDS engine/language/embed_rules.py ${rule_files}
  VERBATIM)

set(style_sheet ${PROJECT_SOURCE_DIR}/api/render/style.css)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${style_sheet})
file(READ ${style_sheet} style HEX)
string(REGEX REPLACE "(..)" "0x\\1," style ${style})
file(CONFIGURE OUTPUT ${generated_dir}/style.c CONTENT "const char rg_report_style[] = {${style}0};")

set(generated_sources
  ${generated_dir}/onnx-ml.pb-c.c ${generated_dir}/schemas.c ${generated_dir}/families.c
  ${generated_dir}/shipped.c ${generated_dir}/style.c)

# For tools that need the generated headers but no build.
add_custom_target(regraft_generated DEPENDS ${generated_sources})
