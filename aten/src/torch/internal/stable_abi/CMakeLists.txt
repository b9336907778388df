# PyTorch's stable C ABI, in a folder that only torch::load_library looks in.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(sconce_stable_abi SHARED ${sources})
set_target_properties(sconce_stable_abi PROPERTIES UNITY_BUILD_BATCH_SIZE 0
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_compile_options(sconce_stable_abi PRIVATE $<$<CONFIG:Release>:-O2>)
target_link_libraries(sconce_stable_abi PRIVATE sconce_aten ${CMAKE_DL_LIBS})
target_link_options(sconce_stable_abi PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

# Extensions ask the loader for these by name. Each is empty, and leads to the library above.
set(libraries sconce_stable_abi)
file(CONFIGURE OUTPUT Empty.cpp CONTENT "")
foreach(name c10 c10_cuda torch torch_cpu torch_cuda)
  add_library(sconce_as_${name} SHARED ${CMAKE_CURRENT_BINARY_DIR}/Empty.cpp)
  set_target_properties(sconce_as_${name} PROPERTIES OUTPUT_NAME ${name} UNITY_BUILD OFF)
  target_link_libraries(sconce_as_${name} PRIVATE sconce_stable_abi)
  target_link_options(sconce_as_${name} PRIVATE LINKER:--no-as-needed)
  list(APPEND libraries sconce_as_${name})
endforeach()

set_target_properties(${libraries} PROPERTIES INSTALL_RPATH "$ORIGIN;$ORIGIN/../.."
  LIBRARY_OUTPUT_DIRECTORY $<TARGET_FILE_DIR:sconce_aten>/${SCONCE_STABLE_ABI_FOLDER})
add_custom_target(sconce_extensions)
add_dependencies(sconce_extensions ${libraries})
set(SCONCE_STABLE_ABI_TARGETS ${libraries} CACHE INTERNAL "")
