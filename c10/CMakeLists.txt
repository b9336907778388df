sconce_add_library(c10 ${PROJECT_SOURCE_DIR})
sconce_precompile(sconce_c10_objects c10/core/TensorImpl.h)

# The runtime's checks expand to calls into the caller's own CUDA runtime. An archive adds nothing
# to a program that makes no such call, and yields to a CUDA::cudart that the program names itself.
if(SCONCE_WITH_CUDA)
  set(wants_shared "$<STREQUAL:$<UPPER_CASE:$<TARGET_PROPERTY:CUDA_RUNTIME_LIBRARY>>,SHARED>")
  target_link_libraries(sconce_c10 INTERFACE
    "$<TARGET_NAME_IF_EXISTS:$<IF:${wants_shared},CUDA::cudart,CUDA::cudart_static>>")
endif()
