sconce_add_library(aten ${CMAKE_CURRENT_SOURCE_DIR}/src)
target_link_libraries(sconce_aten PUBLIC sconce_c10)
target_link_libraries(sconce_aten_objects
  PUBLIC sconce_c10 OpenMP::OpenMP_CXX BLAS::BLAS nlohmann_json::nlohmann_json)

# Neither flag changes a result. Without them GCC vectorises no maths call and no float select.
target_compile_options(sconce_aten_objects PRIVATE -fno-math-errno -fno-trapping-math)

if(SCONCE_WITH_CUDA AND EXISTS ${PROJECT_SOURCE_DIR}/cmake/EmbedKernels.cmake)
  include(${PROJECT_SOURCE_DIR}/cmake/EmbedKernels.cmake)
  sconce_embed_kernels(sconce_aten_objects)
endif()
