# Sets OUT to the sources under the current folder, less those for CUDA or NCCL if it is absent.
function(sconce_glob_sources out)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp *.cu)
  if(NOT SCONCE_WITH_CUDA)
    list(FILTER sources EXCLUDE REGEX "(^|/)cuda/|\\.cu$")
  endif()
  if(NOT SCONCE_WITH_NCCL)
    list(FILTER sources EXCLUDE REGEX "(^|/)nccl/")
  endif()
  set(${out} ${sources} PARENT_SCOPE)
endfunction()

# Under CMAKE_UNITY_BUILD, compiles each of TARGET's folders as one file. CMake's own batches would
# shift with every new file, and bring together private names that never met before.
function(sconce_unite_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER "in/${folder}" group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# Under SCONCE_PRECOMPILE, parses the headers that follow TARGET once.
function(sconce_precompile target)
  if(SCONCE_PRECOMPILE)
    set(headers algorithm atomic chrono filesystem functional map memory mutex numeric random
        thread unordered_map fmt/format.h fmt/ranges.h ${ARGN})
    list(TRANSFORM headers REPLACE ".+" "$<$<COMPILE_LANGUAGE:CXX>:<\\0$<ANGLE-R>>")
    target_precompile_headers(${target} PRIVATE ${headers})
  endif()
endfunction()

# Makes the shared library sconce::NAME from sconce_NAME_objects, which tests of internals link.
function(sconce_add_library name include_dir)
  sconce_glob_sources(sources)
  list(FILTER sources EXCLUDE REGEX "/stable_abi/")  # a library of its own
  add_library(sconce_${name}_objects OBJECT ${sources})
  sconce_unite_by_folder(sconce_${name}_objects)
  set_target_properties(sconce_${name}_objects PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_compile_options(sconce_${name}_objects PRIVATE
    -fno-semantic-interposition -fno-plt $<$<CONFIG:Release>:-O2>)
  target_link_libraries(sconce_${name}_objects PUBLIC fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})

  add_library(sconce_${name} SHARED)
  add_library(sconce::${name} ALIAS sconce_${name})
  target_link_libraries(sconce_${name} PRIVATE $<BUILD_INTERFACE:sconce_${name}_objects>)
  target_link_options(sconce_${name} PRIVATE LINKER:-Bsymbolic-functions)
  # Threads and the driver may call back into the library until the process ends.
  target_link_options(sconce_${name} PRIVATE LINKER:-z,nodelete)
  target_compile_features(sconce_${name} PUBLIC cxx_std_20)
  # Inline code compiles into users' programs, and before 1.0 it may change with each minor version.
  set_target_properties(sconce_${name} PROPERTIES EXPORT_NAME ${name} VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

  foreach(target sconce_${name} sconce_${name}_objects)
    target_include_directories(${target} PUBLIC
      $<BUILD_INTERFACE:${include_dir}> $<BUILD_INTERFACE:${SCONCE_GENERATED_DIR}>)
    target_include_directories(${target} SYSTEM PUBLIC
      "$<BUILD_INTERFACE:${SCONCE_CUDA_INCLUDE_DIRS}>")
  endforeach()
endfunction()
