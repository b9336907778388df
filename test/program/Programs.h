#pragma once

// The programs that export.py makes, and ways to damage them.

#include <ATen/Program.h>

#include <nlohmann/json.hpp>
#include <support/Differential.h>
#include <support/TempFolder.h>
#include <support/Throws.h>

namespace sconce_test {

using nlohmann::json;

inline std::string program_path(const std::string& name) {
  return SCONCE_PROGRAMS "/" + name + ".pt2";
}

/// This executable holds the library's own waits for the device, so it has to ask for replays.
inline at::Program load_program(const std::string& name, at::Device device = at::kCPU) {
  return at::Program::load(program_path(name), {.device = device, .replay = true});
}

/// The inputs ("in") or PyTorch's outputs ("out") of one call. Empty after the last.
std::vector<at::Tensor> recorded(const std::string& name, int call, const char* side,
                                 at::Device device = at::kCPU);

/// A program's archive, taken apart.
struct EditedProgram {
  explicit EditedProgram(const std::string& name);

  json& nodes() { return model["graph_module"]["graph"]["nodes"]; }
  /// The first node with this target, less "torch.ops.".
  json& node(const std::string& target);
  /// Returns the path.
  std::string save(bool deflated = false) const;
  at::Program load() const { return at::Program::load(save()); }

  json model, weights;
  std::map<std::string, std::string> members;  ///< Those that are set here win over the two above.
  TempFolder folder;
};

/// Returns the path.
std::string write_zip(const std::string& path, const std::map<std::string, std::string>& members,
                      bool deflated = false);

}  // namespace sconce_test
