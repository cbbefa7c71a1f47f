#pragma once

#include <nanobind/nanobind.h>
#include <optional>
#include <sraudit/adapters/call.hpp>

namespace sraudit::python {

/// A column, copied into memory that Python owns: the kernel may keep it for as long as it likes.
class Copy {
 public:
  /// The column has `size` entries. They lie as the tensor says if it is set, and the bytes between them are `filler`.
  Copy(Column column, std::size_t size, const Tensor& tensor, std::byte filler);

  /// As `Caller` takes it.
  nanobind::tuple place() const;
  bool has_changed() const;
  void write_back() const;

 private:
  std::byte* data() const;
  /// Calls visit(entry of the column, entry of the copy) for each element of a tensor that is not contiguous.
  template <class Visit>
  void each_element(Visit visit) const;

  Column original_;
  std::size_t size_;
  Tensor tensor_;
  /// Empty if it is contiguous.
  std::optional<Tensor::Memory> strided_;
  std::size_t room_;
  nanobind::object memory_;
  std::size_t offset_ = 0;
};

/// (37, 53).
nanobind::tuple tuple_of(const Tensor::Index& index);

}  // namespace sraudit::python
