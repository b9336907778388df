// The `sconce` command: its options, and its output as text and as JSON.

#include <c10/util/Exception.h>

#include <CLI/CLI.hpp>
#include <fmt/format.h>
#include <sconce/Doctor.h>
#include <sconce/Explain.h>
#include <sconce/Programs.h>
#include <sconce/version.h>

#if SCONCE_WITH_CUDA
#include <ATen/cuda/JitCache.h>
#endif

namespace sconce_command {
namespace {

std::string indented(std::string_view text, size_t columns) {
  std::string lines;
  for (const char c : text) {
    lines += c;
    if (c == '\n') lines.append(columns, ' ');
  }
  return lines;
}

Output doctor() {
  constexpr std::array kVerdicts{"ok", "warning", "problem"};
  Output output;
  Json findings = Json::array();
  for (const Finding& finding : examine_machine()) {
    const char* verdict = kVerdicts[static_cast<size_t>(finding.verdict)];
    findings.push_back({{"subject", finding.subject},
                        {"verdict", verdict},
                        {"detail", finding.detail},
                        {"remedy", finding.remedy}});
    const std::string label = fmt::format("{:8} {:22} ", verdict, finding.subject);
    const std::string remedy = finding.remedy.empty() ? "" : "\n-> " + finding.remedy;
    output.text += fmt::format("{}{}\n", label, indented(finding.detail + remedy, label.size()));
    if (finding.verdict == Verdict::Problem) output.exit_code = kFailure;
  }
  output.json = {
      {"version", SCONCE_VERSION}, {"ok", output.exit_code == kSuccess}, {"findings", findings}};
  return output;
}

#if SCONCE_WITH_CUDA

Output explain_status(const std::string& code_or_name) {
  Output output{Json::array(), ""};
  for (const Explanation& e : explain(code_or_name)) {
    output.json.push_back({{"library", e.library},
                           {"code", e.code},
                           {"name", e.name},
                           {"meaning", e.meaning},
                           {"fatal", e.fatal},
                           {"consequence", e.consequence},
                           {"advice", e.advice}});
    output.text +=
        fmt::format("{}: {} ({}): {}\n  {}\n", e.library, e.name, e.code, e.meaning, e.consequence);
    if (!e.advice.empty()) output.text += fmt::format("  {}\n", e.advice);
  }
  if (output.json.empty()) throw c10::Error("no library has a status '" + code_or_name + "'");
  return output;
}

Output cache(bool clear) {
  if (clear) at::cuda::clear_disk_cache();
  const at::cuda::DiskCacheInfo info = at::cuda::disk_cache_info();
  if (clear && info.entries > 0 && !info.writable) {
    throw c10::Error(fmt::format("cannot remove the entries in {}", info.directory));
  }
  constexpr double kMiB = 1 << 20;
  return {{{"directory", info.directory},
           {"entries", info.entries},
           {"bytes", info.bytes},
           {"capacity_bytes", info.capacity_bytes},
           {"writable", info.writable}},
          fmt::format("{}{}\n{} entries, {:.1f} of {:.0f} MiB\n",
                      info.directory.empty() ? "no folder is set" : info.directory,
                      info.writable ? "" : " (not writable)", info.entries,
                      static_cast<double>(info.bytes) / kMiB,
                      static_cast<double>(info.capacity_bytes) / kMiB)};
}

#else

Output explain_status(const std::string& /*code_or_name*/) {
  throw c10::Error("a CPU-only build knows no CUDA statuses");
}

Output cache(bool /*clear*/) { throw c10::Error("a CPU-only build keeps no cache"); }

#endif

CLI::App* add_program_command(CLI::App& app, const char* name, const char* purpose,
                              ProgramRequest& request) {
  CLI::App* command = app.add_subcommand(name, purpose);
  command->add_option("MODEL", request.model, "A file from torch.export.save")->required();
  command->add_option("--device", request.device, "Such as cpu, cuda or cuda:1");
  command->add_option("--load", request.libraries, "A shared library that registers operators")
      ->allow_extra_args(false);
  return command;
}

CLI::Option* add_call_options(CLI::App* command, ProgramRequest& request) {
  command->add_option("--dtype", request.dtype, "What to run a float32 program in")
      ->check(CLI::IsMember({"float32", "float16", "bfloat16"}));
  CLI::Option* const quantize =
      command->add_option("--quantize", request.quantize, "What to round linear layers' weights to")
          ->check(CLI::IsMember({"int8", "int4"}));
  command->add_option("--group-size", request.group_size, "How many 4-bit weights share a scale")
      ->capture_default_str()
      ->needs(quantize);
  command->add_flag("--no-optimize", request.plain, "Run each node as it was exported")
      ->envname("SCONCE_NO_OPTIMIZE");
  return command->add_option("--input", request.inputs, "A safetensors file of the inputs, by name")
      ->required()
      ->allow_extra_args(false);
}

int run(int argc, char** argv) {
  CLI::App app("Runs exported programs, diagnoses this machine and explains CUDA errors.",
               "sconce");
  app.footer("Exit status: 0 success, 1 a failure or a problem, 2 bad usage.");
  app.set_version_flag("--version", "sconce " SCONCE_VERSION);
  app.require_subcommand(1)->fallthrough();
  bool as_json = false;
  app.add_flag("--json", as_json, "Print JSON");

  ProgramRequest request;
  CLI::App* run_command =
      add_program_command(app, "run", "Call a program once for each input", request);
  add_call_options(run_command, request);
  run_command->add_option("--output", request.outputs, "Where to save that call's outputs")
      ->required()
      ->allow_extra_args(false);
  CLI::App* bench_command =
      add_program_command(app, "bench", "Time a program's warm calls", request);
  add_call_options(bench_command, request)->expected(1);
  bench_command->add_flag("--tune", request.tune,
                          "Choose products and convolutions by timing them");
  bench_command->add_flag("--profile", request.profile, "Give the time of each step too");
  CLI::App* warm_command = add_program_command(
      app, "warm", "Compile a program's kernels into the cache, for any user to read", request);
  add_call_options(warm_command, request)->required(false);
  const CLI::App* inspect_command = add_program_command(
      app, "inspect", "List a program's inputs, outputs, operators and plan", request);
  const CLI::App* doctor_command =
      app.add_subcommand("doctor", "Check the GPUs and libraries, and run trial operations");
  CLI::App* explain_command = app.add_subcommand("explain", "Say what an error code means");
  std::string code_or_name;
  explain_command->add_option("CODE_OR_NAME", code_or_name, "Such as 700 or CUDNN_STATUS_BAD_PARAM")
      ->required();
  CLI::App* cache_command = app.add_subcommand("cache", "Show where the cache is, and how large");
  const CLI::App* clear_command = cache_command->add_subcommand("clear", "Remove its entries");

  try {
    app.parse(argc, argv);
    if (*run_command && request.inputs.size() != request.outputs.size()) {
      throw CLI::ValidationError("each --input needs one --output");
    }
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kSuccess : kBadUsage;
  }

  Output output;
  try {
    if (*run_command) output = run_program(request);
    if (*bench_command) output = bench_program(request);
    if (*warm_command) output = warm_program(request);
    if (*inspect_command) output = inspect_program(request);
    if (*doctor_command) output = doctor();
    if (*explain_command) output = explain_status(code_or_name);
    if (*cache_command) output = cache(clear_command->parsed());
  } catch (const std::exception& error) {
    fmt::print(stderr, "sconce: {}\n", error.what());
    output = {{{"error", error.what()}}, "", kFailure};
  }
  // A path need not be valid UTF-8.
  constexpr auto kReplaceBadBytes = Json::error_handler_t::replace;
  fmt::print("{}",
             as_json ? output.json.dump(2, ' ', false, kReplaceBadBytes) + '\n' : output.text);
  return output.exit_code;
}

}  // namespace
}  // namespace sconce_command

int main(int argc, char** argv) {
  try {
    return sconce_command::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "sconce: %s\n", error.what());
    return sconce_command::kFailure;
  }
}
