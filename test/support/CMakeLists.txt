# An archive, so that a test takes only the helpers it uses and resolves them against its own library.
sconce_glob_sources(sources)
add_library(sconce_test_support STATIC ${sources})
target_include_directories(sconce_test_support PRIVATE
  ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/aten/src ${PROJECT_SOURCE_DIR}/test
  ${SCONCE_GENERATED_DIR})
target_include_directories(sconce_test_support SYSTEM PRIVATE ${SCONCE_CUDA_INCLUDE_DIRS})
target_compile_options(sconce_test_support PRIVATE -O0)
target_link_libraries(sconce_test_support PRIVATE GTest::gtest fmt::fmt)
sconce_unite_by_folder(sconce_test_support)
