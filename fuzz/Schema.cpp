// A schema either gets a c10::Error, or prints as text that parses to the same schema.

#include <ATen/core/function_schema.h>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::string printed;
  try {
    printed = c10::toString(c10::detail::parse_schema({reinterpret_cast<const char*>(data), size}));
  } catch (const c10::Error&) {
    return 0;
  }
  // Printing adds spaces, which may take a schema past the limit.
  if (printed.size() > c10::detail::kMaxSchemaLength) return 0;
  TORCH_CHECK(c10::toString(c10::detail::parse_schema(printed)) == printed);
  return 0;
}
