#pragma once

#include <torch/library.h>
#include <torch/load_library.h>

#include <support/Differential.h>
#include <support/Throws.h>

namespace sconce_test {

/// The results of an operator's unnamed overload.
inline c10::Stack call(const char* name, c10::Stack stack,
                       c10::CallSite site = std::source_location::current()) {
  c10::Dispatcher::singleton().findSchemaOrThrow(name, "").callBoxed(stack, site);
  return stack;
}

}  // namespace sconce_test
