#include <c10/core/Device.h>

#include <charconv>

namespace c10::inline sconce {
namespace {

struct Name {
  DeviceType type;
  const char* lower;
  const char* upper;
};
constexpr Name kNames[] = {{kCPU, "cpu", "CPU"},
                           {kCUDA, "cuda", "CUDA"},
                           {kMeta, "meta", "META"},
                           {kPrivateUse1, "privateuseone", "PRIVATEUSEONE"}};

Device parse(std::string_view text) {
  const size_t colon = text.find(':');
  DeviceIndex index = -1;
  if (colon != std::string_view::npos) {
    const auto [end, error] = std::from_chars(text.begin() + colon + 1, text.end(), index);
    TORCH_CHECK(error == std::errc() && end == text.end() && index >= 0, "device '", text,
                "' needs an index from 0 to 127 after the colon");
  }
  for (const Name& name : kNames) {
    if (text.substr(0, colon) == name.lower) return {name.type, index};
  }
  AT_ERROR("unknown device '", text, "': expected cpu, cuda, cuda:N, meta or privateuseone");
}

}  // namespace

Device::Device(const std::string& text) : Device(parse(text)) {}

std::string Device::str() const {
  return has_index() ? c10::str(type_, ':', int{index_}) : c10::str(type_);
}

std::string DeviceTypeName(DeviceType type, bool lower_case) {
  for (const Name& name : kNames) {
    if (name.type == type) return lower_case ? name.lower : name.upper;
  }
  return str("device type ", static_cast<int>(type));
}

std::ostream& operator<<(std::ostream& out, DeviceType type) {
  return out << DeviceTypeName(type, true);
}

std::ostream& operator<<(std::ostream& out, const Device& device) { return out << device.str(); }

}  // namespace c10::inline sconce
