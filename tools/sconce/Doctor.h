#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace sconce_command {

// A warning is about something that Sconce can do without.
enum class Verdict : uint8_t { Ok, Warning, Problem };

struct Finding {
  std::string subject;
  Verdict verdict = Verdict::Ok;
  std::string detail;
  std::string remedy{};
};

using Findings = std::vector<Finding>;

Findings examine_machine();

// Adds what `probe` returns as the detail, or what it throws with the verdict `if_it_throws`.
void examine(Findings& findings, const std::string& subject, Verdict if_it_throws,
             const std::function<std::string()>& probe);

// These two exist only in a CUDA build. The second follows the trial ops, which load all of cuDNN.
void examine_cuda_installation(Findings& findings);
void examine_cuda_extras(Findings& findings);

}  // namespace sconce_command
