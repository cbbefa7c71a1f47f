#include "kernel.hpp"

#include <nanobind/stl/string.h>
#include <algorithm>
#include <cstring>
#include <map>
#include <sraudit/oracle/format_names.hpp>
#include <sraudit/oracle/input_error.hpp>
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

/// A column, copied into memory that Python owns: the kernel may keep it for as long as it likes.
class Copy {
 public:
  Copy(Column column, std::size_t size)
      : original_(column.data),
        bytes_(size * column.width),
        memory_(nb::steal(PyByteArray_FromStringAndSize(nullptr, static_cast<Py_ssize_t>(bytes_ + alignment)))) {
    if (!memory_) throw nb::python_error();
    // The `batch` check chooses the alignment, so the copy keeps it.
    offset_ = (reinterpret_cast<std::uintptr_t>(original_) - reinterpret_cast<std::uintptr_t>(data())) % alignment;
    std::memcpy(data(), original_, bytes_);
  }

  nb::handle memory() const { return memory_; }
  std::size_t offset() const { return offset_; }
  bool has_changed() const { return std::memcmp(data(), original_, bytes_) != 0; }
  void write_back() const { std::memcpy(original_, data(), bytes_); }

 private:
  static constexpr std::size_t alignment = 64;

  char* data() const { return PyByteArray_AS_STRING(memory_.ptr()) + offset_; }

  std::byte* original_;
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

/// A format's name and aliases, among which is its dtype's name if it has one.
nb::list names_of(const Format& format) {
  nb::list names;
  names.append(format.name);
  for (const auto& [named, aliases] : named_formats()) {
    if (named.name != format.name) continue;
    for (const std::string_view alias : aliases) names.append(std::string(alias));
  }
  return names;
}

class PythonKernel final : public Kernel {
 public:
  PythonKernel(nb::handle function, const KernelRequest& request)
      : Kernel(request.name, with_holder(request.signature())),
        caller_(nb::module_::import_("sraudit._caller")
                    .attr("Caller")(function, request.array, names_of(request.from),
                                    request.randomness->has_words() ? request.randomness->bits : 0,
                                    request.randomness->has_seed())),
        call_(caller_.attr("call")) {}

  void run(const Call& call) override {
    translating<KernelError>([&] {
      const Copy x(call.x(), call.size);
      const Copy words(call.words, call.size);
      const nb::object returned = invoke(call_, call, x, words);
      reader(nb::cast<std::string>(returned[0]))(Contents(returned[1]).data(), call.size, call.y());
      if (!x.has_changed() && !words.has_changed()) return;
      if (!write_traceback_) {
        write_traceback_ = nb::cast<std::string>(
            invoke(caller_.attr("trace_write"), call, Copy(call.x(), call.size), Copy(call.words, call.size)));
      }
      // The engine judges the write as it does a library's.
      x.write_back();
      words.write_back();
    });
  }

  bool is_interpreted() const override { return true; }
  std::string traceback_of_write() const override { return write_traceback_.value_or(""); }

 private:
  static nb::object invoke(nb::handle method, const Call& call, const Copy& x, const Copy& words) {
    return method(call.size, x.memory(), x.offset(), words.memory(), words.offset(), call.seed);
  }

  const Reader& reader(const std::string& dtype) {
    const auto known = readers_.find(dtype);
    return known != readers_.end() ? known->second
                                   : readers_.emplace(dtype, reader_for(signature(), dtype)).first->second;
  }

  nb::object caller_;
  nb::object call_;
  std::map<std::string, Reader> readers_;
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
