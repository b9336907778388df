include(${CMAKE_CURRENT_LIST_DIR}/Exports.cmake)
configure_file(${CMAKE_CURRENT_LIST_DIR}/version.h.in ${SCONCE_GENERATED_DIR}/sconce/version.h)

option(SCONCE_INSTALL "Add Sconce's install rules" ${PROJECT_IS_TOP_LEVEL})
if(NOT SCONCE_INSTALL)
  return()
endif()

include(CMakePackageConfigHelpers)

# A folder of their own, because libtorch's headers have the same names.
set(include_dir ${CMAKE_INSTALL_INCLUDEDIR}/sconce)
set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/Sconce)

set_target_properties(sconce_c10 sconce_aten PROPERTIES INSTALL_RPATH $ORIGIN)
install(TARGETS sconce_c10 sconce_aten EXPORT SconceTargets INCLUDES DESTINATION ${include_dir})
install(TARGETS ${SCONCE_STABLE_ABI_TARGETS}
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/${SCONCE_STABLE_ABI_FOLDER})
install(EXPORT SconceTargets NAMESPACE sconce:: DESTINATION ${config_dir})

if(TARGET sconce_command)
  file(RELATIVE_PATH lib_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(sconce_command PROPERTIES INSTALL_RPATH $ORIGIN/${lib_from_bin})
  install(TARGETS sconce_command)
endif()

set(private_headers "/(internal|ATen/(native|math|program|cuda/jit|NativeFunctions\\.h))$")
if(NOT SCONCE_WITH_CUDA)
  string(APPEND private_headers "|/((c10|ATen)/cuda|THC)$")
endif()
install(
  DIRECTORY ${PROJECT_SOURCE_DIR}/c10 ${PROJECT_SOURCE_DIR}/aten/src/ ${SCONCE_GENERATED_DIR}/
  DESTINATION ${include_dir}
  FILES_MATCHING PATTERN *.h PATTERN *.hpp PATTERN *.cuh PATTERN *.inc
  REGEX ${private_headers} EXCLUDE)

configure_file(${CMAKE_CURRENT_LIST_DIR}/SconceConfig.cmake.in SconceConfig.cmake @ONLY)
write_basic_package_version_file(SconceConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/SconceConfig.cmake ${PROJECT_BINARY_DIR}/SconceConfigVersion.cmake
        DESTINATION ${config_dir})

file(RELATIVE_PATH prefix_from_pc ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
configure_file(${CMAKE_CURRENT_LIST_DIR}/sconce.pc.in sconce.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/sconce.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ DEB)
  set(CPACK_PACKAGE_NAME sconce)
  set(CPACK_PACKAGE_CONTACT "The Sconce developers")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_SOURCE_GENERATOR "")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libopenblas0")  # loaded, not linked
  include(CPack)
endif()
