sconce_add_test(failure CUDA)
if(TARGET failure_test)
  target_sources(failure_test PRIVATE ../launch/ScriptedDevice.cpp)
endif()
