#pragma once

namespace at::inline sconce::program {

/// Whether any code in the process, but Sconce's and NVIDIA's, so much as names one of CUDA's waits
/// for a whole device. Such a wait fails if any thread is capturing a graph.
bool may_meet_bare_waits();

}  // namespace at::inline sconce::program
