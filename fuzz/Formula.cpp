// A formula is refused, or it prints and evaluates with no fault but a ValueError.

#include <ATen/program/graph/Formula.h>

#include <ATen/program/graph/Refuse.h>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using at::program::Formula;
  try {
    const Formula formula(
        {reinterpret_cast<const char*>(data), size},
        [](const at::program::Reference& named) { return named.path.size() % 3; });
    TORCH_CHECK(!formula.str([](size_t) { return "x"; }).empty());
    for (const int64_t value : {int64_t{0}, int64_t{7}, INT64_MIN}) {
      formula([&](size_t) { return at::Scalar(value); });
    }
  } catch (const at::program::Malformed&) {
    return 0;
  } catch (const c10::ValueError&) {
    return 0;
  }
  return 0;
}
