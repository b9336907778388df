#pragma once

#include <ATen/Program.h>

#include <sconce/Output.h>

namespace sconce_command {

using Profile = std::vector<at::ProgramStep>;

// Its name and first origin.
std::string line_of(const at::ProgramStep& step);

// The medians of several calls, the slowest step first.
void list_profile(const std::vector<Profile>& calls, Output& output);

}  // namespace sconce_command
