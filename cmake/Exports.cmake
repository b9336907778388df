# Hidden visibility does not hide instantiations of the standard library's templates, which libtorch
# exports too. A version script lets through only what lies in Sconce's own inline namespaces.
set(script "{\n  global:\n")
foreach(namespace 3c10 4c10d 2at 5torch)
  # Up to four letters say what kind of symbol it is: function, const method, vtable, guard, ...
  foreach(kind "?" "??" "???" "????")
    string(APPEND script "    _Z${kind}${namespace}*6sconce*;\n")
  endforeach()
endforeach()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/exports.map CONTENT "${script}  local: *;\n};\n")

foreach(library sconce_c10 sconce_aten)
  target_link_options(${library} PRIVATE LINKER:--version-script=${PROJECT_BINARY_DIR}/exports.map)
endforeach()
