#include <c10/util/CallSite.h>

#include <fmt/format.h>

#include <string_view>

namespace c10::inline sconce {
namespace {

// Compilers give the whole signature, such as "int {anonymous}::Server::handle(int) const".
std::string_view plain_name(std::string_view signature) {
  for (const std::string_view anonymous : {"(anonymous namespace)::", "{anonymous}::"}) {
    const size_t start = signature.find(anonymous);
    const bool in_name = start != std::string_view::npos && start <= signature.find('(');
    if (in_name) return plain_name(signature.substr(start + anonymous.size()));
  }
  signature = signature.substr(0, signature.find('('));
  if (const size_t start = signature.find("_GLOBAL__N_"); start != std::string_view::npos) {
    return plain_name(signature.substr(signature.find("::", start) + 2));  // nvcc's spelling
  }
  return signature.substr(signature.find_last_of(" *&") + 1);
}

}  // namespace

std::string CallSite::str() const {
  if (!known()) return "an unknown line";
  const std::string_view path = file();
  const std::string_view base = path.substr(path.rfind('/') + 1);
  const std::string_view name = plain_name(function());
  if (name.empty()) return fmt::format("{}:{}", base, line());
  return fmt::format("{}:{} in {}()", base, line(), name);
}

}  // namespace c10::inline sconce

namespace c10::detail::inline sconce {

SCONCE_THREAD_LOCAL OpCall current_op;

SCONCE_THREAD_LOCAL const char* current_origin;

}  // namespace c10::detail::inline sconce
