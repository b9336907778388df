// Each input is tried as an entry's file, and as a value whose entry is then damaged in one place.

#include <ATen/cuda/jit/BlobStore.h>
#include <c10/util/Exception.h>

#include <fuzzer/FuzzedDataProvider.h>

using at::cuda::jit::decode_entry;
using at::cuda::jit::encode_entry;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view file(reinterpret_cast<const char*>(data), size);
  if (const auto value = decode_entry(file, "key"))
    TORCH_CHECK(encode_entry("key", *value) == file);

  FuzzedDataProvider input(data, size);
  const auto position = input.ConsumeIntegral<uint16_t>();
  const auto flip = input.ConsumeIntegralInRange<uint8_t>(1, 255);
  const std::string key = input.ConsumeRandomLengthString();
  const std::string value = input.ConsumeRemainingBytesAsString();
  std::string entry = encode_entry(key, value);
  TORCH_CHECK(decode_entry(entry, key) == value);
  TORCH_CHECK(!decode_entry(entry, key + "x"));
  TORCH_CHECK(!decode_entry(entry.substr(0, position % entry.size()), key));
  TORCH_CHECK(!decode_entry(entry + '\0', key));
  entry[position % entry.size()] ^= flip;
  TORCH_CHECK(!decode_entry(entry, key));
  return 0;
}
