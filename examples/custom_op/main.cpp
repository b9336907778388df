// Calls the operator on each device: with good indices, with a bad one, and with good ones again.
// Against an ordinary libtorch, whose device assertions are compiled out, the bad one goes
// unnoticed.

#include <ATen/ATen.h>
#include <ATen/core/dispatch/Dispatcher.h>

#include <iostream>

namespace {

at::Tensor lookup(const at::Tensor& table, const at::Tensor& index, double scale) {
  static const auto op = c10::Dispatcher::singleton()
                             .findSchemaOrThrow("example::lookup", "")
                             .typed<at::Tensor(const at::Tensor&, const at::Tensor&, double)>();
  return op.call(table, index, scale);
}

enum class Outcome : uint8_t { Right, Wrong, Refused };

Outcome attempt(at::Device device, const std::vector<int64_t>& rows) {
  std::cout << device << ", rows " << at::IntArrayRef(rows) << ": ";
  try {
    const at::Tensor index = at::tensor(rows);
    const at::Tensor table = at::arange(10, at::device(device).dtype(at::kFloat));
    const at::Tensor result = (lookup(table, index.to(device), 0.5) + 1).cpu();
    const bool right = at::equal(result, index * 0.5 + 1);
    std::cout << (right ? "right\n" : "wrong\n");
    return right ? Outcome::Right : Outcome::Wrong;
  } catch (const c10::Error& error) {
    std::cout << error.what_without_backtrace() << "\n";
    return Outcome::Refused;
  }
}

}  // namespace

int main() try {
  const at::Tensor shape = lookup(at::empty({10}, at::kMeta),
                                  at::empty({2, 3}, at::device(at::kMeta).dtype(at::kLong)), 1);
  std::cout << "meta: sizes " << shape.sizes() << "\n";

  bool as_expected = true;
  for (const at::Device device : {at::kCPU, at::kCUDA}) {
    if (device.is_cuda() && !at::hasCUDA()) continue;
    as_expected &= attempt(device, {3, 1, 4}) == Outcome::Right;
    as_expected &= attempt(device, {3, 12, 4}) == Outcome::Refused;
    as_expected &= attempt(device, {1, 5, 9}) == Outcome::Right;
  }
  return as_expected ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
