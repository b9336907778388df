# sconce_embed_kernels(TARGET) compiles the text of the device headers into TARGET, so that NVRTC
# needs no file at run time. Run as a script, this file writes that translation unit.

if(NOT CMAKE_SCRIPT_MODE_FILE)
  function(sconce_embed_kernels target)
    file(GLOB headers CONFIGURE_DEPENDS
      "${PROJECT_SOURCE_DIR}/aten/src/ATen/math/*"
      "${PROJECT_SOURCE_DIR}/aten/src/ATen/native/cuda/*/kernels/*")
    list(FILTER headers EXCLUDE REGEX "/math/(Computation|Expression)[.]h$")  # for the host only
    # What users' kernels may include, whether or not a built-in kernel does.
    file(GLOB public_headers CONFIGURE_DEPENDS
      "${PROJECT_SOURCE_DIR}/c10/cuda/CUDADeviceAssertion.h"
      "${PROJECT_SOURCE_DIR}/c10/util/BFloat16.h"
      "${PROJECT_SOURCE_DIR}/c10/util/Float8_*.h"
      "${PROJECT_SOURCE_DIR}/c10/util/Half.h")
    list(APPEND headers ${public_headers})
    set(output "${CMAKE_CURRENT_BINARY_DIR}/EmbeddedHeaders.cpp")
    add_custom_command(
      OUTPUT "${output}"
      COMMAND "${CMAKE_COMMAND}" "-DROOT=${PROJECT_SOURCE_DIR}" "-DHEADERS=${headers}"
        "-DOUTPUT=${output}" -P "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
      DEPENDS ${headers} "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
      DEPFILE "${output}.d"
      COMMENT "Embedding the kernel sources"
      VERBATIM)
    target_sources(${target} PRIVATE "${output}")
  endfunction()
  return()
endif()

cmake_policy(VERSION 3.25)

set(entries "")
set(embedded "")
set(depfile "${OUTPUT}:")
while(HEADERS)
  list(POP_FRONT HEADERS path)
  if(path IN_LIST embedded OR NOT EXISTS "${path}")
    continue()
  endif()
  list(APPEND embedded "${path}")
  string(APPEND depfile " ${path}")

  file(RELATIVE_PATH name "${ROOT}" "${path}")
  string(REGEX REPLACE "^aten/src/" "" name "${name}")
  file(READ "${path}" text)
  string(APPEND entries "{\"${name}\", R\"embedded(${text})embedded\"},\n")

  string(REGEX MATCHALL "#include <(c10|ATen)/[^>]+>" includes "${text}")
  list(TRANSFORM includes REPLACE "#include <c10/(.+)>" "${ROOT}/c10/\\1")
  list(TRANSFORM includes REPLACE "#include <(.+)>" "${ROOT}/aten/src/\\1")
  list(APPEND HEADERS ${includes})
endwhile()

string(SHA256 digest "${entries}")
string(REGEX REPLACE "([^:]) ([^/])" "\\1\\\\ \\2" depfile "${depfile}")
file(WRITE "${OUTPUT}.d" "${depfile}\n")
file(WRITE "${OUTPUT}" "// Written by cmake/EmbedKernels.cmake.
#include <ATen/cuda/jit/EmbeddedHeaders.h>

namespace at::cuda::inline sconce::jit {

constexpr EmbeddedHeader kHeaders[] = {
${entries}};

std::span<const EmbeddedHeader> embedded_headers() { return kHeaders; }
std::string_view embedded_headers_digest() { return \"${digest}\"; }

}
")
