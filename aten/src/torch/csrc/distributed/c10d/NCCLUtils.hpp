#pragma once

#include <c10/macros/Macros.h>

#if SCONCE_WITH_NCCL
#include <ATen/cuda/NCCL.h>
#endif
