#pragma once

#include <iosfwd>

#include "Batcher.h"

namespace generate {

/// Reads a request from each line, and writes a line for each as it ends. See docs/generate.md.
void serve_lines(Batcher& batcher, std::istream& requests, std::ostream& answers);

}  // namespace generate
