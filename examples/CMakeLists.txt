include(${PROJECT_SOURCE_DIR}/cmake/Subfolders.cmake)
sconce_add_subfolders()
