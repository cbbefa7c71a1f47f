#include "copy.hpp"

#include <algorithm>
#include <cstring>

namespace sraudit::python {
namespace {

namespace nb = nanobind;

constexpr std::size_t alignment = 64;

std::optional<Tensor::Memory> strided_memory(const Tensor& tensor) {
  const bool is_strided = tensor.is_set && tensor.storage != Tensor::Storage::contiguous;
  return is_strided && tensor.rank > 0 && tensor.size() > 0 ? std::optional(tensor.memory()) : std::nullopt;
}

}  // namespace

template <class Visit>
void Copy::each_element(Visit visit) const {
  const Tensor::Memory& memory = strided_.value();
  const std::size_t columns = tensor_.columns();
  const std::size_t step = memory.strides.back();
  with_width(original_.width, [&]<class T>(T) {
    for (std::size_t first = 0; first < size_; first += columns) {
      T* own = reinterpret_cast<T*>(data()) + memory.start;
      for (std::size_t axis = tensor_.rank - 1, row = first / columns; axis-- > 0; row /= tensor_.sizes.at(axis))
        own += row % tensor_.sizes.at(axis) * memory.strides[axis];
      T* theirs = original_.as<T>() + first;
      for (std::size_t column = 0; column < columns; ++column) visit(theirs[column], own[column * step]);
    }
  });
}

Copy::Copy(Column column, std::size_t size, const Tensor& tensor, std::byte filler)
    : original_(column),
      size_(size),
      tensor_(tensor),
      strided_(strided_memory(tensor)),
      room_(strided_ ? strided_->room : size),
      memory_(nb::steal(
          PyByteArray_FromStringAndSize(nullptr, static_cast<Py_ssize_t>(room_ * column.width + alignment)))) {
  if (!memory_) throw nb::python_error();
  // The `batch` check chooses the alignment, so the copy keeps it.
  offset_ = (reinterpret_cast<std::uintptr_t>(column.data) - reinterpret_cast<std::uintptr_t>(data())) % alignment;
  if (!strided_) {
    std::memcpy(data(), column.data, size * column.width);
    return;
  }
  std::fill_n(data(), room_ * column.width, filler);
  each_element([](auto theirs, auto& own) { own = theirs; });
}

nb::tuple Copy::place() const {
  nb::object layout = nb::none();
  if (tensor_.is_set) {
    layout =
        nb::make_tuple(tuple_of(tensor_.extents()), strided_ ? nb::object(tuple_of(strided_->strides)) : nb::none(),
                       strided_ ? strided_->start : 0);
  }
  return nb::make_tuple(memory_, offset_, room_, layout);
}

bool Copy::has_changed() const {
  if (!strided_) return std::memcmp(data(), original_.data, size_ * original_.width) != 0;
  bool differs = false;
  each_element([&](auto theirs, auto own) { differs |= theirs != own; });
  return differs;
}

void Copy::write_back() const {
  if (strided_) {
    each_element([](auto& theirs, auto own) { theirs = own; });
  } else {
    std::memcpy(original_.data, data(), size_ * original_.width);
  }
}

std::byte* Copy::data() const { return reinterpret_cast<std::byte*>(PyByteArray_AS_STRING(memory_.ptr())) + offset_; }

nb::tuple tuple_of(const Tensor::Index& index) {
  nb::list entries;
  for (const std::size_t entry : index) entries.append(entry);
  return nb::tuple(entries);
}

}  // namespace sraudit::python
