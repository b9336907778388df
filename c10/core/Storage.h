#pragma once

#include <c10/core/Allocator.h>
#include <c10/core/detail/Recycled.h>
#include <c10/core/detail/Tickets.h>
#include <c10/util/intrusive_ptr.h>

namespace c10::inline sconce {

/// The memory that a tensor and its views share.
class StorageImpl final : public intrusive_ptr_target, public detail::Recycled {
 public:
  /// Over memory whose address the caller knows. Without an allocator the storage cannot grow.
  StorageImpl(size_t bytes, DataPtr data, Allocator* allocator)
      : data_(std::move(data)), bytes_(bytes), allocator_(allocator), tickets_(/*exposed=*/true) {}
  StorageImpl(size_t bytes, Allocator* allocator, bool resizable = true)
      : data_(allocator->allocate(bytes)),
        bytes_(bytes),
        allocator_(resizable ? allocator : nullptr),
        tickets_(/*exposed=*/false) {}

  const DataPtr& data_ptr() const noexcept { return data_; }
  const void* data() const noexcept { return data_.get(); }
  void* mutable_data() noexcept { return data_.get(); }
  size_t nbytes() const noexcept { return bytes_; }
  Device device() const noexcept { return data_.device(); }
  Allocator* allocator() const noexcept { return allocator_; }
  bool resizable() const noexcept { return allocator_ != nullptr; }
  detail::TicketSet& tickets() noexcept { return tickets_; }

  void swap_data(StorageImpl& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(bytes_, other.bytes_);
  }

 private:
  DataPtr data_;
  size_t bytes_;
  Allocator* allocator_;
  detail::TicketSet tickets_;
};

class Storage {
 public:
  struct use_byte_size_t {};

  Storage() = default;
  Storage(intrusive_ptr<StorageImpl> impl) : impl_(std::move(impl)) {}
  Storage(use_byte_size_t /*tag*/, size_t bytes, Allocator* allocator, bool resizable = false)
      : impl_(make_intrusive<StorageImpl>(bytes, allocator, resizable)) {}
  Storage(use_byte_size_t /*tag*/, size_t bytes, DataPtr data, Allocator* allocator = nullptr,
          bool resizable = false)
      : impl_(
            make_intrusive<StorageImpl>(bytes, std::move(data), resizable ? allocator : nullptr)) {}

  /// These throw if any of the data is known to have failed.
  const DataPtr& data_ptr() const {
    detail::expose(*impl_);
    return impl_->data_ptr();
  }
  const void* data() const { return data_ptr().get(); }
  void* mutable_data() const { return data_ptr().get(); }

  size_t nbytes() const { return impl_->nbytes(); }
  Device device() const { return impl_->device(); }
  bool resizable() const { return impl_->resizable(); }
  size_t use_count() const noexcept { return impl_.use_count(); }
  bool is_alias_of(const Storage& other) const noexcept { return impl_ == other.impl_; }
  explicit operator bool() const noexcept { return static_cast<bool>(impl_); }
  StorageImpl* unsafeGetStorageImpl() const noexcept { return impl_.get(); }

 private:
  intrusive_ptr<StorageImpl> impl_;
};

}  // namespace c10::inline sconce
