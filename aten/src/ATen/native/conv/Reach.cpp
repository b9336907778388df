#include <ATen/native/conv/Reach.h>

#include <ATen/ceil_div.h>

#include <algorithm>

namespace at::inline sconce::native {
namespace {

int64_t steps_to_cover(int64_t distance, int64_t step) {
  return distance > 0 ? ceil_div(distance, step) : 0;
}

// Whether any of `count` places, `step` apart from `start` on, lies in the input.
bool meets_input(const ConvAxis& axis, int64_t start, int64_t step, int64_t count) {
  const int64_t first = steps_to_cover(-start, step);
  return first < count && start + first * step < axis.in;
}

bool is_reached(const ConvAxis& axis, ConvPass pass, int64_t place) {
  switch (pass) {
    case ConvPass::Forward:
      return meets_input(axis, axis.source(place, 0), axis.dilation, axis.filter);
    case ConvPass::WeightGradient:
      return meets_input(axis, axis.source(0, place), axis.stride, axis.out);
    case ConvPass::InputGradient:
      break;
  }
  // The remainders repeat after `stride` taps.
  const int64_t first = steps_to_cover(place - axis.source(axis.out - 1, 0), axis.dilation);
  for (int64_t tap = first; tap < std::min(axis.filter, first + axis.stride); ++tap) {
    const int64_t distance = place - axis.source(0, tap);
    if (distance >= 0 && distance % axis.stride == 0) return true;
  }
  return false;
}

}  // namespace

int64_t reached_results(const ConvProblem& problem) {
  int64_t count = problem.result().count;
  for (const ConvAxis& axis : {problem.shape.depth, problem.shape.height, problem.shape.width}) {
    const int64_t places =
        std::array{axis.out, axis.in, axis.filter}[static_cast<int>(problem.pass)];
    int64_t reached = 0;
    for (int64_t place = 0; place < places; ++place)
      reached += is_reached(axis, problem.pass, place) ? 1 : 0;
    count = count / places * reached;
  }
  return count;
}

}  // namespace at::inline sconce::native
