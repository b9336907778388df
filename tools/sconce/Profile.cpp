#include <sconce/Profile.h>

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace sconce_command {
namespace {

// Of the calls in which the step had the kernels that it had last.
at::ProgramStep median_step(const std::vector<Profile>& calls, size_t position) {
  at::ProgramStep step = calls.back()[position];
  const auto median = [&](const auto& figure) {
    std::vector<double> samples;
    for (const Profile& call : calls) {
      if (std::ranges::equal(call[position].kernels, step.kernels, {}, &at::ProgramKernel::name,
                             &at::ProgramKernel::name))
        samples.push_back(figure(call[position]));
    }
    std::ranges::sort(samples);
    return samples[samples.size() / 2];
  };
  step.milliseconds = median([](const at::ProgramStep& of) { return of.milliseconds; });
  for (size_t i = 0; i < step.kernels.size(); ++i) {
    for (const auto time :
         {&at::ProgramKernel::milliseconds, &at::ProgramKernel::idle_milliseconds})
      step.kernels[i].*time =
          median([&](const at::ProgramStep& of) { return of.kernels[i].*time; });
  }
  return step;
}

}  // namespace

std::string line_of(const at::ProgramStep& step) {
  return step.origins.empty() ? fmt::format("  {}\n", step.name)
                              : fmt::format("  {:28} {}\n", step.name, step.origins[0]);
}

void list_profile(const std::vector<Profile>& calls, Output& output) {
  Profile steps;
  for (size_t i = 0; i < calls.back().size(); ++i) steps.push_back(median_step(calls, i));
  std::vector<size_t> order(steps.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t i) { return steps[i].milliseconds; });

  Json& list = output.json["profile"] = Json::array();
  std::string lines;
  size_t kernel_count = 0;
  double busy = 0, idle = 0;
  for (const size_t position : order) {
    const at::ProgramStep& step = steps[position];
    if (step.milliseconds > 0)
      lines += fmt::format("{:10.1f} us{}", step.milliseconds * 1e3, line_of(step));
    busy += step.milliseconds;
    Json kernels = Json::array();
    for (const at::ProgramKernel& kernel : step.kernels) {
      kernels.push_back({{"name", kernel.name},
                         {"median_ms", kernel.milliseconds},
                         {"idle_ms", kernel.idle_milliseconds}});
      lines += fmt::format("{:20.1f} us  {}\n", kernel.milliseconds * 1e3, kernel.name);
      idle += kernel.idle_milliseconds;
      ++kernel_count;
    }
    list.push_back({{"name", step.name},
                    {"origins", step.origins},
                    {"position", position},
                    {"median_ms", step.milliseconds},
                    {"kernels", kernels}});
  }
  output.text +=
      kernel_count == 0
          ? fmt::format("profile: {:.3f} ms\n", busy)
          : fmt::format("profile: {:.3f} ms in {} kernels, and {:.3f} ms idle between them\n", busy,
                        kernel_count, idle);
  output.text += lines;
}

}  // namespace sconce_command
