#include "invoker.hpp"

#include <algorithm>
#include <cstring>
#include "translating.hpp"

namespace sraudit::python {
namespace {

namespace nb = nanobind;

/// The bytes of a contiguous array.
class Contents {
 public:
  explicit Contents(nb::handle array) {
    if (PyObject_GetBuffer(array.ptr(), &view_, PyBUF_SIMPLE) != 0) throw nb::python_error();
  }
  Contents(const Contents&) = delete;
  Contents& operator=(const Contents&) = delete;
  ~Contents() { PyBuffer_Release(&view_); }

  const std::byte* data() const { return static_cast<const std::byte*>(view_.buf); }
  std::size_t size() const { return static_cast<std::size_t>(view_.len); }

 private:
  Py_buffer view_{};
};

bool has_input_between_values(const Signature& signature, const Call& call) {
  for (std::size_t i = 0; i < call.size; ++i) {
    const Decoded x = signature.from.decode(call.x().get(i));
    if (x.kind == Class::finite && x.rank != 0 &&
        signature.to.locate(signature.from.dyadic(x.rank)).position.remainder != 0)
      return true;
  }
  return false;
}

}  // namespace

Invoker::Invoker(nb::object caller, Signature signature, Traits traits)
    : caller_(std::move(caller)),
      call_(caller_.attr("call")),
      signature_(std::move(signature)),
      traits_(traits),
      inputs_(inputs_of(signature_)),
      outputs_(outputs_of(signature_)) {}

void Invoker::run(const Call& call) {
  translating<KernelError>([&] {
    const std::vector<Copy> copies = copies_of(call);
    const nb::object answer = call_(frame_of(call, copies));
    const nb::object returned = answer[0];
    if (nb::cast<bool>(answer[1])) require_rounded_in_place(call, returned[0][1]);
    for (const Array& output : outputs_) {
      const nb::object one = returned[output.place];
      reader(output, nb::cast<std::string>(one[0]))(Contents(one[1]).data(), output.length(call), output.of(call));
    }
    const std::span inputs(copies.data(), copies.size() - (traits_.owns_words ? 1 : 0));
    if (std::ranges::none_of(inputs, &Copy::has_changed)) return;
    if (!write_traceback_ && !traits_.in_place)
      write_traceback_ = nb::cast<std::string>(caller_.attr("trace_write")(frame_of(call, copies_of(call))));
    // The engine judges the write as it does a library's.
    std::ranges::for_each(inputs, &Copy::write_back);
  });
}

Copy Invoker::copy_of(const Array& input, const Call& call) const {
  // In every float format it is a finite value far from 1, so it shows in the results of a kernel that reads it.
  constexpr std::byte filler{0x5a};
  const bool is_words = input.role == Array::Role::words;
  const std::size_t length = input.length(call);
  Tensor tensor = call.tensor;
  if (input.port.sharing == 0 || (!is_words && (call.scalar_operands >> input.place & 1) != 0)) {
    // One entry must not give an axis to a tensor that has none.
    return {input.of(call), std::min<std::size_t>(length, 1), tensor.rank == 0 ? tensor : Tensor{}, filler};
  }
  // Words differ along the axis that the operands repeat on.
  if (!traits_.takes_strides || (is_words && tensor.storage == Tensor::Storage::broadcast))
    tensor.storage = Tensor::Storage::contiguous;
  if (is_words && (traits_.owns_words || tensor.columns() % input.port.sharing != 0)) tensor = {};
  if (tensor.is_set && input.port.sharing > 1) {
    Tensor::Index extents = tensor.extents();
    extents.back() /= input.port.sharing;
    tensor = Tensor::of(extents);
  }
  return {input.of(call), length, tensor, is_words ? std::byte{} : filler};
}

std::vector<Copy> Invoker::copies_of(const Call& call) const {
  std::vector<Copy> copies;
  copies.reserve(inputs_.size());
  for (const Array& input : inputs_) copies.push_back(copy_of(input, call));
  return copies;
}

nb::tuple Invoker::frame_of(const Call& call, const std::vector<Copy>& copies) const {
  nb::list places;
  for (const Copy& copy : copies) places.append(copy.place());
  nb::list integers;
  if (signature_.randomness.has_seed()) integers.append(call.seed);
  if (signature_.randomness.has_offset) integers.append(call.offset);
  nb::list lengths;
  for (const Array& output : outputs_) lengths.append(output.length(call));
  const nb::tuple shape = call.tensor.is_set ? tuple_of(call.tensor.extents()) : nb::make_tuple(call.size);
  return nb::make_tuple(places, integers, shape, lengths, unsigned{call.scalar_operands});
}

/// The kernel returned nothing, so `x` holds its results, unless it has forgotten to return them.
void Invoker::require_rounded_in_place(const Call& call, nb::handle x) {
  if (has_rounded_in_place_) return;
  const Contents after(x);
  has_rounded_in_place_ =
      after.size() != call.size * call.x().width || std::memcmp(after.data(), call.x().data, after.size()) != 0;
  if (has_rounded_in_place_ || call.size == 0) return;
  if (!traits_.in_place || (signature_.shape.op == Op::cast && has_input_between_values(signature_, call)))
    throw KernelError("returns None, not an array, and leaves x as it was");
}

const Reader& Invoker::reader(const Array& output, const std::string& dtype) {
  Reader& known = readers_[{output.place, dtype}];
  if (!known) known = output.place == 0 ? reader_for(signature_, dtype) : reader_for(output.port, dtype);
  return known;
}

}  // namespace sraudit::python
