add_test(NAME check_includes
         COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/planted_violations.py)

if(SCONCE_WITH_CUDA)
  add_library(own_namespaces OBJECT OwnNamespaces.cu)
  target_link_libraries(own_namespaces PRIVATE sconce::aten)
endif()
