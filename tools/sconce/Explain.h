#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace sconce_command {

struct Explanation {
  std::string library;
  int32_t code;
  std::string name;
  std::string meaning;
  bool fatal;
  std::string consequence;
  std::string advice;
};

// Every library's status of this number or name, in any letter case. Only in a CUDA build.
std::vector<Explanation> explain(const std::string& code_or_name);

}  // namespace sconce_command
