#pragma once

#include <ATen/program/run/Instance.h>
#include <ATen/program/run/Rehearsal.h>

namespace at::inline sconce::program {

/// On the memory of `shared`, if there is one.
std::shared_ptr<Instance> load_instance(const std::string& path, ProgramOptions options,
                                        const Instance* shared, Rehearsal::Sizes sizes);

/// What would run on `options.device`, worked out on Meta.
std::shared_ptr<Instance> forecast(const io::Archive& archive, Model model,
                                   const ProgramOptions& options);

void check_shareable(const Loaded& other, Device device, std::optional<ScalarType> dtype);

}  // namespace at::inline sconce::program
