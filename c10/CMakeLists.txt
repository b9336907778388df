sconce_add_library(c10 ${PROJECT_SOURCE_DIR})
