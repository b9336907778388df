sconce_add_test(distributed)
target_compile_definitions(distributed_test PRIVATE
  SCONCE_PROGRAMS="${PROJECT_SOURCE_DIR}/test/program/programs")
