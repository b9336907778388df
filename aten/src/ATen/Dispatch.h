#pragma once

#include <ATen/core/TensorBase.h>

namespace at::detail::inline sconce {

constexpr ScalarType scalar_type_of(ScalarType type) { return type; }
inline ScalarType scalar_type_of(const DeprecatedTypeProperties& type) { return type.scalarType(); }

}  // namespace at::detail::inline sconce

/// Runs the case for `type`, in which `scalar_t` names its C++ type, and yields its result.
#define AT_DISPATCH_SWITCH(type, name, ...)                                                   \
  [&] {                                                                                       \
    const ::c10::ScalarType sconce_dispatched = ::at::detail::scalar_type_of(type);           \
    switch (sconce_dispatched) {                                                              \
      __VA_ARGS__                                                                             \
      default:                                                                                \
        ::c10::detail::fail<::c10::NotImplementedError>(                                      \
            SCONCE_HERE, "", '"', name, "\" not implemented for '", sconce_dispatched, '\''); \
    }                                                                                         \
  }()

#define SCONCE_DISPATCH_CASE_AS(alias, type, ...)                           \
  case type: {                                                              \
    using alias [[maybe_unused]] = ::c10::impl::ScalarTypeToCPPTypeT<type>; \
    return __VA_ARGS__();                                                   \
  }
#define AT_DISPATCH_CASE(type, ...) SCONCE_DISPATCH_CASE_AS(scalar_t, type, __VA_ARGS__)

#define AT_DISPATCH_CASE_FLOATING_TYPES(...) \
  AT_DISPATCH_CASE(::c10::kDouble, __VA_ARGS__) AT_DISPATCH_CASE(::c10::kFloat, __VA_ARGS__)
#define AT_DISPATCH_CASE_INTEGRAL_TYPES(...)   \
  AT_DISPATCH_CASE(::c10::kByte, __VA_ARGS__)  \
  AT_DISPATCH_CASE(::c10::kChar, __VA_ARGS__)  \
  AT_DISPATCH_CASE(::c10::kShort, __VA_ARGS__) \
  AT_DISPATCH_CASE(::c10::kInt, __VA_ARGS__) AT_DISPATCH_CASE(::c10::kLong, __VA_ARGS__)
#define AT_DISPATCH_CASE_REDUCED_FLOATING_TYPES(...) \
  AT_DISPATCH_CASE(::c10::kHalf, __VA_ARGS__) AT_DISPATCH_CASE(::c10::kBFloat16, __VA_ARGS__)
#define AT_DISPATCH_CASE_ALL_TYPES(...) \
  AT_DISPATCH_CASE_INTEGRAL_TYPES(__VA_ARGS__) AT_DISPATCH_CASE_FLOATING_TYPES(__VA_ARGS__)

#define AT_DISPATCH_FLOATING_TYPES(type, name, ...) \
  AT_DISPATCH_SWITCH(type, name, AT_DISPATCH_CASE_FLOATING_TYPES(__VA_ARGS__))
#define AT_DISPATCH_FLOATING_TYPES_AND(a, type, name, ...) \
  AT_DISPATCH_SWITCH(                                      \
      type, name, AT_DISPATCH_CASE_FLOATING_TYPES(__VA_ARGS__) AT_DISPATCH_CASE(a, __VA_ARGS__))
#define AT_DISPATCH_FLOATING_TYPES_AND2(a, b, type, name, ...)                                     \
  AT_DISPATCH_SWITCH(type, name,                                                                   \
                     AT_DISPATCH_CASE_FLOATING_TYPES(__VA_ARGS__) AT_DISPATCH_CASE(a, __VA_ARGS__) \
                         AT_DISPATCH_CASE(b, __VA_ARGS__))
#define AT_DISPATCH_FLOATING_TYPES_AND3(a, b, c, type, name, ...)                                  \
  AT_DISPATCH_SWITCH(type, name,                                                                   \
                     AT_DISPATCH_CASE_FLOATING_TYPES(__VA_ARGS__) AT_DISPATCH_CASE(a, __VA_ARGS__) \
                         AT_DISPATCH_CASE(b, __VA_ARGS__) AT_DISPATCH_CASE(c, __VA_ARGS__))
#define AT_DISPATCH_FLOATING_TYPES_AND_HALF(type, name, ...) \
  AT_DISPATCH_FLOATING_TYPES_AND(::c10::kHalf, type, name, __VA_ARGS__)

#define AT_DISPATCH_INTEGRAL_TYPES(type, name, ...) \
  AT_DISPATCH_SWITCH(type, name, AT_DISPATCH_CASE_INTEGRAL_TYPES(__VA_ARGS__))
#define AT_DISPATCH_INTEGRAL_TYPES_AND(a, type, name, ...) \
  AT_DISPATCH_SWITCH(                                      \
      type, name, AT_DISPATCH_CASE_INTEGRAL_TYPES(__VA_ARGS__) AT_DISPATCH_CASE(a, __VA_ARGS__))

#define AT_DISPATCH_ALL_TYPES(type, name, ...) \
  AT_DISPATCH_SWITCH(type, name, AT_DISPATCH_CASE_ALL_TYPES(__VA_ARGS__))
#define AT_DISPATCH_ALL_TYPES_AND(a, type, name, ...) \
  AT_DISPATCH_SWITCH(type, name,                      \
                     AT_DISPATCH_CASE_ALL_TYPES(__VA_ARGS__) AT_DISPATCH_CASE(a, __VA_ARGS__))
#define AT_DISPATCH_ALL_TYPES_AND2(a, b, type, name, ...)                                     \
  AT_DISPATCH_SWITCH(type, name,                                                              \
                     AT_DISPATCH_CASE_ALL_TYPES(__VA_ARGS__) AT_DISPATCH_CASE(a, __VA_ARGS__) \
                         AT_DISPATCH_CASE(b, __VA_ARGS__))
#define AT_DISPATCH_ALL_TYPES_AND3(a, b, c, type, name, ...)                                  \
  AT_DISPATCH_SWITCH(type, name,                                                              \
                     AT_DISPATCH_CASE_ALL_TYPES(__VA_ARGS__) AT_DISPATCH_CASE(a, __VA_ARGS__) \
                         AT_DISPATCH_CASE(b, __VA_ARGS__) AT_DISPATCH_CASE(c, __VA_ARGS__))

#define AT_DISPATCH_REDUCED_FLOATING_TYPES(type, name, ...) \
  AT_DISPATCH_SWITCH(type, name, AT_DISPATCH_CASE_REDUCED_FLOATING_TYPES(__VA_ARGS__))

/// Names the type `index_t`, so that it nests with the others.
#define AT_DISPATCH_INDEX_TYPES(type, name, ...)                                \
  AT_DISPATCH_SWITCH(type, name,                                                \
                     SCONCE_DISPATCH_CASE_AS(index_t, ::c10::kInt, __VA_ARGS__) \
                         SCONCE_DISPATCH_CASE_AS(index_t, ::c10::kLong, __VA_ARGS__))
