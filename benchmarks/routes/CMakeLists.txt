# It reaches the routes themselves, which the library does not export.
if(SCONCE_WITH_CUDA)
  add_executable(survey_routes Survey.cpp)
  target_link_libraries(survey_routes PRIVATE sconce_aten_objects)
  add_dependencies(benchmarks survey_routes)
endif()
