#pragma once

#include <ATen/ATen.h>
#include <ATen/io/Safetensors.h>

#include <gtest/gtest.h>
#include <support/Thrown.h>

#include <string>

namespace sconce_test {

inline std::string safetensors_bytes(const std::string& json, const std::string& data = "") {
  const uint64_t length = json.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof(length)) + json + data;
}

inline at::io::TensorMap assorted_tensors() {
  at::io::TensorMap tensors{{"scalar", at::full({}, 2.5)},
                            {"empty", at::empty({0, 3}, at::kLong)},
                            {"transposed", at::randn({3, 5}).t()},
                            {"expanded", at::randn({4}).expand({2, 4})},
                            {"größe \"重み\"\n", at::randn({7}).slice(0, 2)}};
  for (const at::ScalarType dtype : c10::detail::kDtypes) {
    tensors[c10::str(dtype)] = at::arange(15).view({3, 5}).to(dtype);
  }
  return tensors;
}

/// Odd sizes that straddle the loader's windows and its threads' shares.
inline at::io::TensorMap large_tensors() {
  return {{"a", at::arange(5'000'001)},
          {"b", at::arange(3).to(at::kByte)},
          {"c", at::arange(7, 4'100'000)}};
}

inline void expect_same(const at::io::TensorMap& got, const at::io::TensorMap& want) {
  ASSERT_EQ(got.size(), want.size());
  for (const auto& [name, tensor] : want) {
    ASSERT_TRUE(got.contains(name)) << name;
    EXPECT_EQ(got.at(name).scalar_type(), tensor.scalar_type()) << name;
    const at::ScalarType dtype = tensor.scalar_type();
    const at::ScalarType compared = c10::detail::is_storage_only(dtype) ? at::kDouble : dtype;
    EXPECT_TRUE(at::equal(got.at(name).cpu().to(compared), tensor.to(compared))) << name;
  }
}

template <class Call>
testing::AssertionResult fails_with(Call&& call, std::initializer_list<std::string_view> phrases) {
  return mentions(thrown<c10::Error>(call).what(), phrases);
}

}  // namespace sconce_test
