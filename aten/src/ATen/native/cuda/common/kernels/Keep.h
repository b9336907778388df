#pragma once

namespace at::inline sconce::native::cuda {

// How long the L2 should hold what a load brings in. Data that is read once is best kept briefly:
// it then displaces neither what the next kernel needs nor dirty lines, which cost a write to
// evict.
enum class Keep { Normally, Briefly };

}  // namespace at::inline sconce::native::cuda
