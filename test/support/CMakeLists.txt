# An archive, so that a test takes only the helpers it uses and resolves them against its own library.
sconce_glob_sources(sources)
add_library(sconce_test_support STATIC ${sources})
target_include_directories(sconce_test_support SYSTEM PRIVATE ${SCONCE_CUDA_INCLUDE_DIRS})
target_link_libraries(sconce_test_support PRIVATE sconce_test_options)
add_dependencies(sconce_test_support sconce_generate)
sconce_precompile(sconce_test_support gtest/gtest.h ATen/ATen.h)
sconce_unite_by_folder(sconce_test_support)
