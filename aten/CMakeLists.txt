sconce_add_library(aten ${CMAKE_CURRENT_SOURCE_DIR}/src)
sconce_precompile(sconce_aten_objects ATen/core/Tensor.h ATen/Functions.h)
target_link_libraries(sconce_aten PUBLIC sconce_c10)
target_link_libraries(sconce_aten_objects
  PUBLIC sconce_c10 OpenMP::OpenMP_CXX BLAS::BLAS nlohmann_json::nlohmann_json
         PkgConfig::minizip)
# The library loads OpenBLAS itself; BLAS::BLAS adds only the folder to look in.
target_link_options(sconce_aten PRIVATE LINKER:--as-needed)

set(generated
  core/TensorMethods.inc core/TensorMethods.h core/InlineOperators.h Operators.h Functions.h
  NativeFunctions.h math/FunctorList.h Operators.cpp Functions.cpp Registrations.cpp
  ElementwiseKernels.cpp OutKernels.cpp)
list(TRANSFORM generated PREPEND ${SCONCE_GENERATED_DIR}/ATen/)
file(GLOB generator_inputs CONFIGURE_DEPENDS
  ${PROJECT_SOURCE_DIR}/tools/codegen/*.py src/ATen/math/*.h src/ATen/native/*/ops.schema)
add_custom_command(
  OUTPUT generated.stamp
  BYPRODUCTS ${generated}
  COMMAND Python3::Interpreter -B ${PROJECT_SOURCE_DIR}/tools/codegen/generate.py
          ${SCONCE_GENERATED_DIR}
  COMMAND ${CMAKE_COMMAND} -E touch generated.stamp
  DEPENDS ${generator_inputs}
  COMMENT "Generating the operators")
add_custom_target(sconce_generate DEPENDS generated.stamp)
add_dependencies(sconce_aten_objects sconce_generate)
target_sources(sconce_aten_objects PRIVATE ${generated})

# Neither flag changes a result. Without them GCC vectorises no maths call and no float select.
target_compile_options(sconce_aten_objects PRIVATE -fno-math-errno -fno-trapping-math)

if(SCONCE_WITH_CUDA)
  include(${PROJECT_SOURCE_DIR}/cmake/EmbedKernels.cmake)
  sconce_embed_kernels(sconce_aten_objects)
endif()

# Beside libsconce_aten, and like its soname apart from other versions'.
set(SCONCE_STABLE_ABI_FOLDER sconce-${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}/stable-abi)
set(SCONCE_STABLE_ABI_FOLDER ${SCONCE_STABLE_ABI_FOLDER} PARENT_SCOPE)
file(CONFIGURE OUTPUT ${SCONCE_GENERATED_DIR}/torch/internal/AbiFolder.h
     CONTENT "#pragma once\n#define SCONCE_STABLE_ABI_FOLDER \"${SCONCE_STABLE_ABI_FOLDER}\"\n")
add_subdirectory(src/torch/internal/stable_abi)
