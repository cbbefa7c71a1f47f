#include <sraudit/adapters/library.hpp>

#include <dlfcn.h>
#include <fmt/format.h>
#include <cstring>
#include <filesystem>
#include <sraudit/adapters/arrays.hpp>
#include <sraudit/adapters/device/device.hpp>
#include <sraudit/oracle/input_error.hpp>

namespace sraudit {
namespace {

using Invoke = void (*)(void* function, const Call& call);

/// Every argument after the first count is a pointer or a 64-bit integer, and those are passed alike. So one list
/// serves every shape: the operands, the randomness, then the results. A function ignores the arguments that it lacks.
void invoke_batch(void* function, const Signature& signature, const Call& call) {
  using Word = std::uintptr_t;
  std::array<Word, 11> list{};
  Word* next = list.data();
  const bool has_rows = signature.shape.tensors.has_rows();
  if (has_rows) *next++ = call.tensor.columns();
  for (std::size_t i = 0; i <= signature.shape.operands.size(); ++i)
    *next++ = reinterpret_cast<Word>(call.operands[i].data);
  if (signature.randomness.has_words()) *next++ = reinterpret_cast<Word>(call.words.data);
  if (signature.randomness.has_seed()) *next++ = call.seed;
  if (signature.randomness.has_offset) *next++ = call.offset;
  for (std::size_t i = 0; i <= signature.shape.results.size(); ++i)
    *next++ = reinterpret_cast<Word>(call.results[i].data);
  check_status(std::apply(
      [&](auto... words) {
        return reinterpret_cast<int (*)(std::size_t, decltype(words)...)>(function)(
            has_rows ? call.tensor.rows() : call.size, words...);
      },
      list));
}

/// Whether C passes the format's codes as a float or a double.
bool is_c_float(const Format& format) {
  const int stored_bits = format.bits + format.padding;
  const int stored_fraction = format.fraction_bits + format.padding;
  return format.nan == Nan::ieee &&
         ((stored_bits == 32 && stored_fraction == 23) || (stored_bits == 64 && stored_fraction == 52));
}

/// Calls visit(T{}) with the C type that carries a format by value. It decides the register, and how a narrow
/// argument is extended.
template <class Visit>
Invoke with_c_type(const Format& format, Visit visit) {
  if (is_c_float(format)) return format.bytes() == 4 ? visit(float{}) : visit(double{});
  if (format.sign == Sign::twos_complement && format.bytes() == 1) return visit(std::int8_t{});
  if (format.sign == Sign::twos_complement && format.bytes() == 2) return visit(std::int16_t{});
  return with_width(format.bytes(), visit);
}

/// Copies elements as bytes, so that a signalling NaN stays as it is.
template <class X, class Y, class Evaluate>
void each_element(const Call& call, Evaluate evaluate) {
  const std::byte* inputs = call.x().data;
  std::byte* results = call.y().data;
  for (std::size_t i = 0, size = call.size; i < size; ++i) {
    X x;
    std::memcpy(&x, inputs + i * sizeof x, sizeof x);
    const Y y = evaluate(x, i);
    std::memcpy(results + i * sizeof y, &y, sizeof y);
  }
}

template <class X, class Y, class Word>
void scalar_with_word(void* function, const Call& call) {
  const Word* words = call.words.as<Word>();
  each_element<X, Y>(call, [=](X x, std::size_t i) { return reinterpret_cast<Y (*)(X, Word)>(function)(x, words[i]); });
}

template <class X, class Y>
void scalar_with_seed(void* function, const Call& call) {
  each_element<X, Y>(call, [=, seed = call.seed, offset = call.offset](X x, std::size_t i) {
    return reinterpret_cast<Y (*)(X, std::uint64_t, std::uint64_t)>(function)(x, seed, offset + i);
  });
}

template <class X, class Y>
void scalar_alone(void* function, const Call& call) {
  each_element<X, Y>(call, [=](X x, std::size_t) { return reinterpret_cast<Y (*)(X)>(function)(x); });
}

Invoke scalar_invoker(const Signature& signature) {
  return with_c_type(signature.from, [&]<class X>(X) {
    return with_c_type(signature.result_format(), [&]<class Y>(Y) -> Invoke {
      if (signature.randomness.word_bytes() == 4) return scalar_with_word<X, Y, std::uint32_t>;
      if (signature.randomness.word_bytes() == 8) return scalar_with_word<X, Y, std::uint64_t>;
      return signature.randomness.has_seed() ? scalar_with_seed<X, Y> : scalar_alone<X, Y>;
    });
  });
}

/// A scalar function of several operands, or of 16-bit floats. One instance for each list of types would make
/// thousands. But x86-64 and AArch64 fill the integer and the floating-point registers each in their own order, with a
/// narrow value at the low end, so one type that names enough of both can call them all.
class ScalarOperation {
 public:
  ScalarOperation(void* function, const Signature& signature, const std::set<std::string>& half_floats)
      : function_(function) {
    const auto passes_as_float = [&](const Format& of) { return is_c_float(of) || half_floats.contains(of.name); };
    returns_float_ = passes_as_float(signature.result_format());
    for (Array& array : inputs_of(signature)) {
      const bool is_float = passes_as_float(array.port.format);
      const int extension = array.port.format.sign == Sign::twos_complement ? 64 - 8 * array.width() : 0;
      arguments_.push_back({std::move(array), is_float ? first_float + floats_++ : integers_++, extension});
    }
  }

  void operator()(const Call& call) const {
    std::array<std::array<std::uint64_t, chunk>, first_float + 3> registers{};
    std::array<std::uint64_t, chunk> results{};
    for (std::size_t first = 0; first < call.size; first += chunk) {
      const std::size_t count = std::min(chunk, call.size - first);
      for (const Argument& argument : arguments_) argument.load(call, first, {registers[argument.slot].data(), count});
      // The seed and the index follow the other integers. A function that takes none ignores them.
      for (std::size_t i = 0; i < count; ++i) {
        registers[integers_][i] = call.seed;
        registers[integers_ + 1][i] = call.offset + first + i;
        results[i] = returns_float_ ? invoke<double>(registers, i) : invoke<std::uint64_t>(registers, i);
      }
      call.y().from(static_cast<std::ptrdiff_t>(first)).write({results.data(), count});
    }
  }

 private:
  static constexpr std::size_t chunk = 128;
  static constexpr std::size_t first_float = 6;

  struct Argument {
    Array array;
    std::size_t slot;
    /// The bits above a signed integer, which copy its sign.
    int extension;

    void load(const Call& call, std::size_t first, std::span<std::uint64_t> values) const {
      const Column column = array.of(call);
      if (array.port.sharing == 1) {
        column.from(static_cast<std::ptrdiff_t>(first)).read(values);
      } else {
        for (std::size_t i = 0; i < values.size(); ++i) values[i] = column.get(array.port.length(first + i + 1) - 1);
      }
      if (extension == 0) return;
      for (std::uint64_t& value : values) value = static_cast<std::int64_t>(value << extension) >> extension;
    }
  };

  template <class Y>
  std::uint64_t invoke(const auto& registers, std::size_t i) const {
    using I = std::uint64_t;
    const auto real = [&](std::size_t place) { return std::bit_cast<double>(registers[first_float + place][i]); };
    return std::bit_cast<I>(reinterpret_cast<Y (*)(I, I, I, I, I, double, double, double)>(function_)(
        registers[0][i], registers[1][i], registers[2][i], registers[3][i], registers[4][i], real(0), real(1),
        real(2)));
  }

  void* function_;
  bool returns_float_ = false;
  std::vector<Argument> arguments_;
  std::size_t integers_ = 0;
  std::size_t floats_ = 0;
};

class LibraryKernel final : public Kernel {
 public:
  LibraryKernel(const KernelRequest& request, const Signature& declared, void* function)
      : Kernel(request.name, declared), function_(function) {
    if (!request.scalar) return;
    require_scalar_shape(declared, "drop --scalar, and export a function of arrays");
    if (declared.shape.operands.empty() && request.half_floats.empty()) {
      scalar_cast_ = scalar_invoker(declared);
    } else {
      scalar_operation_.emplace(function, declared, request.half_floats);
    }
  }

  void run(const Call& call) override {
    if (scalar_operation_) return (*scalar_operation_)(call);
    scalar_cast_ == nullptr ? invoke_batch(function_, signature(), call) : scalar_cast_(function_, call);
  }

 private:
  void* function_;
  Invoke scalar_cast_ = nullptr;
  std::optional<ScalarOperation> scalar_operation_;
};

}  // namespace

std::unique_ptr<Kernel> open_library(const KernelRequest& request) {
  const std::size_t colon = request.name.rfind(':');
  if (colon == std::string::npos || colon == 0 || colon + 1 == request.name.size()) {
    throw InputError(fmt::format(
        "'{}' names no kernel: write path/lib.so:symbol, path/file.py:function, exec:COMMAND or builtin:NAME",
        request.name));
  }
  const std::string path = request.name.substr(0, colon);
  const std::string symbol = request.name.substr(colon + 1);
  const Signature signature = request.signature();
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) {
    throw InputError(fmt::format("there is no file '{}': give the path of the kernel's shared library", path));
  }
  // The library is never closed: its threads may still be running its code.
  void* library = dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    throw InputError(fmt::format("cannot load '{}': {}", path, dlerror()));
  }
  void* function = dlsym(library, symbol.c_str());
  if (function == nullptr) {
    throw InputError(fmt::format(
        "'{}' exports no symbol '{}': check the name with nm -D, and in C++ declare it extern \"C\"", path, symbol));
  }
  if (void* entry = dlsym(library, (symbol + std::string(DeviceKernel::entry_suffix)).c_str()))
    return std::make_unique<DeviceKernel>(request, function, reinterpret_cast<device::Entry>(entry));
  return std::make_unique<LibraryKernel>(request, signature, function);
}

}  // namespace sraudit
