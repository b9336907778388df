# Finds OpenBLAS. The library loads it on first use, so its soname goes into a generated header.
set(BLA_VENDOR OpenBLAS)
find_package(BLAS REQUIRED)

block()
  list(GET BLAS_LIBRARIES 0 library)
  execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${library} OUTPUT_VARIABLE headers ERROR_QUIET)
  if(NOT headers MATCHES "SONAME +([^ \n]+)")
    message(FATAL_ERROR "Sconce needs OpenBLAS as a shared library with a soname, which objdump "
                        "does not find in ${library}. Set BLAS_openblas_LIBRARY to one.")
  endif()
  file(CONFIGURE OUTPUT ${SCONCE_GENERATED_DIR}/ATen/native/cpu/matmul/OpenBlasSoname.h
       CONTENT "#pragma once\n\n#define SCONCE_OPENBLAS_SONAME \"${CMAKE_MATCH_1}\"\n")
endblock()
