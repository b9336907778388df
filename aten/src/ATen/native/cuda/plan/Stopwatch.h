#pragma once

#include <functional>

namespace at::inline sconce::native::cuda {

/// The device's seconds for what `enqueue` puts on the current stream. Takes less care over a time
/// that is far above `time_to_beat`.
double time_on_device(const std::function<void()>& enqueue, double time_to_beat);

}  // namespace at::inline sconce::native::cuda
