// The subcommands that take an exported program.

#include <sconce/Programs.h>

#include <ATen/ATen.h>
#include <torch/load_library.h>
#if SCONCE_WITH_CUDA
#include <ATen/cuda/JitCache.h>
#include <c10/cuda/CUDAStream.h>
#endif

#include <fmt/ranges.h>
#include <sconce/Profile.h>

#include <algorithm>
#include <chrono>

namespace sconce_command {
namespace {

using Clock = std::chrono::steady_clock;
using Arguments = std::vector<at::Program::Argument>;

void load_libraries(const ProgramRequest& request) {
  for (const std::string& library : request.libraries) torch::load_library(library);
}

at::Device device_of(const ProgramRequest& request, at::Device otherwise = at::kCPU) {
  return request.device.empty() ? otherwise : at::Device(request.device);
}

at::Program load(const ProgramRequest& request, at::Device device,
                 decltype(at::Program::load) how = at::Program::load) {
  load_libraries(request);
  const at::ScalarType dtype = request.dtype == "float16"    ? at::kHalf
                               : request.dtype == "bfloat16" ? at::kBFloat16
                                                             : at::kFloat;
  const at::Quantize quantize = request.quantize == "int8"   ? at::Quantize::Int8
                                : request.quantize == "int4" ? at::Quantize::Int4
                                                             : at::Quantize::No;
  return how(request.model, {.device = device,
                             .dtype = dtype,
                             .quantize = quantize,
                             .group_size = request.group_size,
                             .optimize = !request.plain});
}

// A file holds a number as a tensor of one element.
Arguments read_arguments(const std::string& path, const at::Program& program) {
  Arguments arguments;
  for (const auto& [name, tensor] : at::io::load_safetensors(path)) {
    const auto port = std::ranges::find(program.inputs(), name, &at::ProgramPort::name);
    const bool is_number = port != program.inputs().end() &&
                           port->kind != at::ProgramPort::Kind::Tensor && tensor.numel() == 1;
    arguments.emplace_back(
        name, is_number ? c10::IValue(tensor.item()) : c10::IValue(tensor.to(program.device())));
  }
  return arguments;
}

// A call that only writes to its state has no result to fail.
void throw_any_failure([[maybe_unused]] const at::Program& program) {
#if SCONCE_WITH_CUDA
  if (program.device().is_cuda())
    c10::cuda::getCurrentCUDAStream(program.device().index()).synchronize();
#endif
}

void run_one(const at::Program& program, const std::string& input, const std::string& output) {
  at::io::TensorMap results;
  for (int64_t position = 0; const at::Tensor& result : program(read_arguments(input, program))) {
    if (result.defined()) results[std::to_string(position)] = result.cpu();
    ++position;
  }
  throw_any_failure(program);
  at::io::save_safetensors(output, results);
}

double milliseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

double time_ms(at::Device device, const std::function<void()>& call) {
#if SCONCE_WITH_CUDA
  if (device.is_cuda()) return time_on_gpu_ms(call);
#endif
  static_cast<void>(device);
  const Clock::time_point start = Clock::now();
  call();
  return milliseconds_since(start);
}

void list_ports(const char* title, const std::vector<at::ProgramPort>& ports, Output& output) {
  output.text += fmt::format("{}:\n", title);
  Json& list = output.json[title] = Json::array();
  for (const at::ProgramPort& port : ports) {
    output.text += fmt::format("  {}: {}\n", port.name, port.description);
    Json& entry = list.emplace_back(Json{{"name", port.name}, {"description", port.description}});
    if (port.kind != at::ProgramPort::Kind::Constant) entry["dtype"] = c10::str(port.dtype);
    if (port.kind == at::ProgramPort::Kind::Tensor) entry["sizes"] = port.sizes;
  }
}

void list_plan(const std::vector<at::ProgramStep>& steps, Output& output) {
  output.text += "plan:\n";
  Json& list = output.json["plan"] = Json::array();
  for (const at::ProgramStep& step : steps) {
    list.push_back({{"name", step.name}, {"origins", step.origins}});
    output.text += line_of(step);
  }
}

}  // namespace

// A call that fails is reported, and the next is made, as a service would.
Output run_program(const ProgramRequest& request) {
  const at::Program program = load(request, device_of(request));
  Output output{Json::array(), ""};
  for (size_t i = 0; i < request.inputs.size(); ++i) {
    Json& call = output.json.emplace_back(Json{{"input", request.inputs[i]}});
    try {
      run_one(program, request.inputs[i], request.outputs[i]);
      call["output"] = request.outputs[i];
    } catch (const c10::Error& error) {
      fmt::print(stderr, "sconce: {}\n  in the call with {}\n", error.what(), request.inputs[i]);
      call["error"] = error.what();
      output.exit_code = kFailure;
    }
  }
  return output;
}

Output bench_program(const ProgramRequest& request) {
  constexpr int kWarmCalls = 3;
  constexpr size_t kProfiledCalls = 9;
  constexpr size_t kFewestCalls = 10;
  constexpr size_t kMostCalls = 1000;
  constexpr double kEnoughMs = 1000;
  at::globalContext().setBenchmarkCuDNN(request.tune);
  at::globalContext().setBenchmarkCuBLAS(request.tune);
  const at::Program program =
      load(request, device_of(request, at::hasCUDA() ? at::kCUDA : at::kCPU));
  const c10::DeviceGuard guard(program.device());
  const Arguments arguments = read_arguments(request.inputs[0], program);
  // Resetting before each would leave the host's caches cold, as no service's are.
  const auto timed = [&](const std::function<void()>& call) {
    const auto once = [&] {
      const double milliseconds = time_ms(program.device(), call);
      throw_any_failure(program);
      return milliseconds;
    };
    try {
      return once();
    } catch (const c10::Error&) {
      program.reset();
      return once();
    }
  };
  const auto sample = [&] { return timed([&] { program(arguments); }); };
  std::optional<int64_t> peak_bytes;
  for (int i = 0; i < kWarmCalls; ++i) {
    program.reset();
    program(arguments);
#if SCONCE_WITH_CUDA
    at::cuda::wait_for_compiles();
    if (program.device().is_cuda()) peak_bytes = peak_gpu_bytes();
#endif
  }
  sample();
  std::vector<double> samples;
  for (const Clock::time_point start = Clock::now();
       samples.size() < kFewestCalls ||
       (samples.size() < kMostCalls && milliseconds_since(start) < kEnoughMs);) {
    samples.push_back(sample());
  }
  std::ranges::sort(samples);
  const double median = samples[samples.size() / 2];
  const std::string device = c10::str(program.device());
  Output output{{{"median_ms", median},
                 {"min_ms", samples.front()},
                 {"max_ms", samples.back()},
                 {"calls", samples.size()},
                 {"device", device}},
                fmt::format("{:.3f} ms a call on {}: the median of {}, from {:.3f} to {:.3f}\n",
                            median, device, samples.size(), samples.front(), samples.back())};
  if (peak_bytes) output.json["peak_bytes"] = *peak_bytes;
  if (!request.profile) return output;
  std::vector<Profile> profiles(kProfiledCalls);
  for (Profile& profile : profiles) timed([&] { profile = program.profile(arguments); });
  list_profile(profiles, output);
  return output;
}

#if SCONCE_WITH_CUDA

Output warm_program(const ProgramRequest& request) {
  const at::Device device = device_of(request, at::kCUDA);
  TORCH_CHECK(device.is_cuda(), "nothing is compiled for ", device);
  at::cuda::share_disk_cache();
  const at::Program program = load(request, device, at::Program::warm);
  for (const std::string& input : request.inputs) {
    // The second call has the specialised kernels.
    for (int call = 0; call < 2; ++call) {
      program.reset();
      program(read_arguments(input, program));
      c10::cuda::getCurrentCUDAStream(program.device().index()).synchronize();
      at::cuda::wait_for_compiles();
    }
  }
  const at::cuda::DiskCacheInfo cache = at::cuda::disk_cache_info();
  const uint64_t compiled = at::cuda::jit_counters().compiles;
  return {{{"compiled", compiled}, {"directory", cache.directory}, {"entries", cache.entries}},
          fmt::format("compiled {} kernels; {} holds {} entries\n", compiled, cache.directory,
                      cache.entries)};
}

#else

Output warm_program(const ProgramRequest& /*request*/) {
  throw c10::Error("a CPU-only build compiles nothing");
}

#endif

Output inspect_program(const ProgramRequest& request) {
  load_libraries(request);
  const at::ProgramSummary summary = at::Program::inspect(request.model, device_of(request));
  Output output{
      {{"torch_version", summary.torch_version}, {"weight_bytes", summary.weight_bytes}},
      fmt::format("saved by PyTorch {}, with {:.1f} MB of weights\n", summary.torch_version,
                  static_cast<double>(summary.weight_bytes) / 1e6)};
  list_ports("inputs", summary.inputs, output);
  list_ports("outputs", summary.outputs, output);
  output.json["state"] = summary.state;
  output.json["operators"] = summary.operators;
  output.json["missing_operators"] = summary.missing_operators;
  if (!summary.state.empty())
    output.text += fmt::format("state:\n  {}\n", fmt::join(summary.state, "\n  "));
  output.text += "operators:\n";
  for (const auto& [name, count] : summary.operators)
    output.text += fmt::format("{:8} {}\n", count, name);
  if (summary.missing_operators.empty()) {
    list_plan(summary.plan, output);
  } else {
    output.text += fmt::format("missing:\n  {}\n", fmt::join(summary.missing_operators, "\n  "));
    output.exit_code = kFailure;
  }
  return output;
}

}  // namespace sconce_command
