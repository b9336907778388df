#pragma once

#include <support/Differential.h>

namespace sconce_test {

using List = std::vector<double>;

/// A vector on the device of the DeviceTest in progress.
inline at::Tensor vector_of(const List& values, at::ScalarType dtype = at::kLong) {
  return at::tensor(values).to(dtype).to(DeviceTest::GetParam());
}

}  // namespace sconce_test
