set(classify ${PROJECT_SOURCE_DIR}/examples/classify)
include_directories(${classify})
sconce_add_benchmark(resnet_cpu OnCpu.cpp ${classify}/ResNet.cpp)
sconce_add_benchmark(resnet_cuda CUDA OnCuda.cpp ${classify}/ResNet.cpp)
