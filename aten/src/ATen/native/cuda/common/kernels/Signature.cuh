#pragma once

// Lets a lowered name tell the host which parameters a user's kernel may write through.

namespace sconce_signature {

template <class Parameter>
inline constexpr bool kMayWrite = true;
template <class Element>
inline constexpr bool kMayWrite<const Element*> = false;

template <class Kernel>
inline constexpr unsigned long long kWritten = 0;
/// A bit for each parameter. The last bit stands for all from there on.
template <class... Parameters>
inline constexpr unsigned long long kWritten<void (*)(Parameters...)> = [] {
  unsigned long long bits = 0;
  [[maybe_unused]] int position = 0;
  ((bits |= (kMayWrite<Parameters> ? 1ULL : 0) << (position < 63 ? position++ : 63)), ...);
  return bits;
}();

template <unsigned long long kBits>
__device__ char written;

}  // namespace sconce_signature
