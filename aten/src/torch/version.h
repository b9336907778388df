#pragma once

// The release of PyTorch whose API this is. <sconce/version.h> has Sconce's own.
#define TORCH_VERSION_MAJOR 2
#define TORCH_VERSION_MINOR 11
#define TORCH_VERSION_PATCH 0
#define TORCH_VERSION "2.11.0"
