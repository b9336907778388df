#pragma once

#include <ATen/Program.h>

#include <sconce/Output.h>

#include <functional>
#include <vector>

namespace sconce_command {

struct ProgramRequest {
  std::string model;
  std::string device;  // Empty for the subcommand's default.
  std::string dtype;
  std::string quantize;
  int64_t group_size = at::ProgramOptions().group_size;
  std::vector<std::string> libraries;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  bool plain = false;
  bool tune = false;
  bool profile = false;
};

Output run_program(const ProgramRequest& request);
Output bench_program(const ProgramRequest& request);
Output warm_program(const ProgramRequest& request);
Output inspect_program(const ProgramRequest& request);

// The current GPU's time for a call, from an overwritten L2 cache. Only in a CUDA build.
double time_on_gpu_ms(const std::function<void()>& call);
int64_t peak_gpu_bytes();

}  // namespace sconce_command
