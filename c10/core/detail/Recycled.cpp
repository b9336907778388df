#include <c10/core/detail/Recycled.h>

#include <c10/core/TensorImpl.h>
#include <c10/util/internal/PerThread.h>

namespace c10::detail::inline sconce {
namespace {

static_assert(std::max(sizeof(TensorImpl), sizeof(StorageImpl)) <= Recycled::kBlockBytes);

#ifdef __SANITIZE_ADDRESS__
constexpr size_t kMaxSpareBlocks = 0;  // reuse would hide a use after free
#else
constexpr size_t kMaxSpareBlocks = 32;
#endif

struct SpareBlocks {
  ~SpareBlocks() {
    while (count > 0) ::operator delete(blocks[--count]);
  }

  size_t count = 0;
  std::array<void*, kMaxSpareBlocks> blocks;
};

}  // namespace

void* Recycled::operator new(size_t /*bytes*/) {
  SpareBlocks& spare = PerThread<SpareBlocks>::get();
  return spare.count > 0 ? spare.blocks[--spare.count] : ::operator new(kBlockBytes);
}

void Recycled::operator delete(void* block) noexcept {
  SpareBlocks* spare = PerThread<SpareBlocks>::if_made();
  if (spare == nullptr || spare->count == kMaxSpareBlocks) return ::operator delete(block);
  spare->blocks[spare->count++] = block;
}

}  // namespace c10::detail::inline sconce
