// With MISUSE defined, each function fails to compile.

#include <c10/cuda/CUDATry.h>

#ifdef MISUSE
void missing_semicolon() { C10_CUDA_CHECK(cudaSuccess) }
void either_could_be_the_output(size_t* bytes) { c10::cuda::cuda_try<cudaMemGetInfo>(bytes); }
void wrong_argument() { c10::cuda::cuda_try<cudaSetDevice>("one"); }
#endif
