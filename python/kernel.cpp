#include "kernel.hpp"

#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <algorithm>
#include <cstring>
#include <map>
#include <sraudit/adapters/arrays.hpp>
#include <sraudit/oracle/format_names.hpp>
#include <sraudit/oracle/input_error.hpp>
#include <sraudit/sharing/identity.hpp>
#include "results.hpp"

namespace sraudit::python {
namespace {

namespace nb = nanobind;

/// Runs our own Python code, whose exceptions carry a finished message, and throws them as an Error.
template <class Error>
auto translating(auto work) {
  try {
    return work();
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw Interruption{std::current_exception()};
    throw Error(nb::cast<std::string>(nb::str(error.value())));
  }
}

/// A column, copied into memory that Python owns: the kernel may keep it for as long as it likes. Its last entry
/// is repeated up to the padded size.
class Copy {
 public:
  Copy(Column column, std::size_t size, std::size_t padded_size)
      : original_(column.data),
        size_(padded_size),
        bytes_(size * column.width),
        memory_(nb::steal(
            PyByteArray_FromStringAndSize(nullptr, static_cast<Py_ssize_t>(size_ * column.width + alignment)))) {
    if (!memory_) throw nb::python_error();
    // The `batch` check chooses the alignment, so the copy keeps it.
    offset_ = (reinterpret_cast<std::uintptr_t>(original_) - reinterpret_cast<std::uintptr_t>(data())) % alignment;
    std::memcpy(data(), original_, bytes_);
    if (padded_size == size) return;
    with_width(column.width, [&]<class T>(T) {
      std::fill_n(reinterpret_cast<T*>(data()) + size, padded_size - size, column.as<T>()[size - 1]);
    });
  }

  /// As `Caller` takes it.
  nb::tuple place() const { return nb::make_tuple(memory_, offset_, size_); }
  bool has_changed() const { return std::memcmp(data(), original_, bytes_) != 0; }
  void write_back() const { std::memcpy(original_, data(), bytes_); }

 private:
  static constexpr std::size_t alignment = 64;

  char* data() const { return PyByteArray_AS_STRING(memory_.ptr()) + offset_; }

  std::byte* original_;
  std::size_t size_;
  std::size_t bytes_;
  nb::object memory_;
  std::size_t offset_ = 0;
};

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

 private:
  Py_buffer view_{};
};

/// A format's name and aliases, among which is its dtype's name if it has one, and last the integer that carries it.
nb::list names_of(const Format& format) {
  nb::list names;
  names.append(format.name);
  for (const auto& [named, aliases] : named_formats()) {
    if (named.name != format.name) continue;
    for (const std::string_view alias : aliases) names.append(std::string(alias));
  }
  // The sign of a narrower code is not extended, so a signed integer would misread it.
  const bool is_signed = format.sign == Sign::twos_complement && format.bits == 8 * format.bytes();
  names.append((is_signed ? "int" : "uint") + std::to_string(8 * format.bytes()));
  return names;
}

/// JAX compiles a function anew for each length, and an audit uses hundreds. So all but a few odd ones, and
/// those that a probe insists on, go up to a power of 8 granules, or past the usual length of a call to a power of 2.
std::size_t padded_for_jax(std::size_t size, std::size_t granule) {
  if (std::ranges::count(std::array<std::size_t, 6>{0, 1, 3, 17, 255, 1000}, size) > 0) return size;
  std::size_t padded = granule;
  while (padded < size) padded *= padded <= 4096 ? 8 : 2;
  return padded;
}

nb::object caller_of(nb::handle function, const std::string& array, const Signature& signature) {
  nb::list operands;
  for (const Array& input : inputs_of(signature)) {
    if (input.role == Array::Role::operand) operands.append(names_of(input.port.format));
  }
  std::vector<std::string> results;
  for (const Array& output : outputs_of(signature)) results.push_back(output.port.name);
  const int word_bits = signature.randomness.has_words() ? signature.randomness.bits : 0;
  const int seed_bits = signature.randomness.has_seed() ? signature.randomness.bits : 0;
  return nb::module_::import_("sraudit._caller")
      .attr("Caller")(function, array, argument_names(signature), operands, word_bits, seed_bits,
                      signature.randomness.has_offset, results);
}

class PythonKernel final : public Kernel, public ImportsModules {
 public:
  PythonKernel(nb::handle function, const KernelRequest& request)
      : Kernel(request.name, with_holder(request.signature())),
        inputs_(inputs_of(signature())),
        outputs_(outputs_of(signature())),
        jax_granule_(request.array.starts_with("jax") ? granule(signature()) : 0),
        caller_(caller_of(function, request.array.empty() ? "numpy" : request.array, signature())),
        call_(caller_.attr("call")),
        provenance_(nb::cast<std::map<std::string, std::string>>(caller_.attr("provenance")())) {}

  void run(const Call& call) override {
    translating<KernelError>([&] {
      const std::vector<Copy> copies = copies_of(call);
      const nb::object returned = invoke(call_, call, copies);
      for (const Array& output : outputs_) {
        const nb::object one = returned[output.place];
        reader(output, nb::cast<std::string>(one[0]))(Contents(one[1]).data(), output.length(call), output.of(call));
      }
      if (std::ranges::none_of(copies, &Copy::has_changed)) return;
      if (!write_traceback_)
        write_traceback_ = nb::cast<std::string>(invoke(caller_.attr("trace_write"), call, copies_of(call)));
      // The engine judges the write as it does a library's.
      std::ranges::for_each(copies, &Copy::write_back);
    });
  }

  std::map<std::string, std::string> provenance() const override { return provenance_; }
  bool is_interpreted() const override { return true; }
  std::string traceback_of_write() const override { return write_traceback_.value_or(""); }

  std::map<std::string, std::string> modules() const override {
    return translating<InputError>([] {
      return nb::cast<std::map<std::string, std::string>>(
          nb::module_::import_("sraudit._loading").attr("module_files")());
    });
  }

 private:
  std::size_t padded_length(const Array& array, const Call& call) const {
    if (jax_granule_ == 0) return array.length(call);
    return array.port.length(
        std::min(padded_for_jax(call.size, jax_granule_), std::max(call.padding_limit, call.size)));
  }

  std::vector<Copy> copies_of(const Call& call) const {
    std::vector<Copy> copies;
    copies.reserve(inputs_.size());
    for (const Array& input : inputs_)
      copies.emplace_back(input.of(call), input.length(call), padded_length(input, call));
    return copies;
  }

  nb::object invoke(nb::handle method, const Call& call, const std::vector<Copy>& copies) const {
    nb::list places;
    for (const Copy& copy : copies) places.append(copy.place());
    nb::list integers;
    if (signature().randomness.has_seed()) integers.append(call.seed);
    if (signature().randomness.has_offset) integers.append(call.offset);
    nb::list lengths;
    for (const Array& output : outputs_) lengths.append(padded_length(output, call));
    return method(places, integers, lengths);
  }

  const Reader& reader(const Array& output, const std::string& dtype) {
    Reader& known = readers_[{output.place, dtype}];
    if (!known) known = output.place == 0 ? reader_for(signature(), dtype) : reader_for(output.port, dtype);
    return known;
  }

  std::vector<Array> inputs_;
  std::vector<Array> outputs_;
  /// 0 for the other libraries.
  std::size_t jax_granule_;
  nb::object caller_;
  nb::object call_;
  std::map<std::string, std::string> provenance_;
  std::map<std::pair<std::size_t, std::string>, Reader> readers_;
  std::optional<std::string> write_traceback_;
};

}  // namespace

std::unique_ptr<Kernel> wrap_function(nb::handle function, const KernelRequest& request) {
  return translating<InputError>([&] { return std::make_unique<PythonKernel>(function, request); });
}

std::unique_ptr<Kernel> open_function(const KernelRequest& request) {
  // A missing --random is said before a slow import.
  request.signature();
  const auto load = [&] { return nb::module_::import_("sraudit._loading").attr("load")(request.name); };
  return wrap_function(translating<InputError>(load), request);
}

}  // namespace sraudit::python
