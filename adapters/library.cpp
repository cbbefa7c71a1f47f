#include <sraudit/adapters/library.hpp>

#include <dlfcn.h>
#include <fmt/format.h>
#include <cstring>
#include <filesystem>
#include <sraudit/adapters/device.hpp>
#include <sraudit/oracle/input_error.hpp>

namespace sraudit {
namespace {

using Invoke = void (*)(void* function, const Call& call);

/// Every argument after the count is a pointer or a 64-bit integer, and those are passed alike. So one list serves
/// every shape: the operands, the randomness, then the results. A function ignores the arguments that it lacks.
void invoke_batch(void* function, const Signature& signature, const Call& call) {
  using Word = std::uintptr_t;
  std::array<Word, 10> list{};
  Word* next = list.data();
  for (std::size_t i = 0; i <= signature.shape.operands.size(); ++i)
    *next++ = reinterpret_cast<Word>(call.operands[i].data);
  if (signature.randomness.has_words()) *next++ = reinterpret_cast<Word>(call.words.data);
  if (signature.randomness.has_seed()) *next++ = call.seed;
  if (signature.randomness.has_offset) *next++ = call.offset;
  for (std::size_t i = 0; i <= signature.shape.results.size(); ++i)
    *next++ = reinterpret_cast<Word>(call.results[i].data);
  check_status(std::apply(
      [&](auto... words) {
        return reinterpret_cast<int (*)(std::size_t, decltype(words)...)>(function)(call.size, words...);
      },
      list));
}

/// Calls visit(T{}) with the C type that carries a format by value. It decides the register, and how a narrow
/// argument is extended.
template <class Visit>
Invoke with_c_type(const Format& format, Visit visit) {
  const bool ieee = format.nan == Nan::ieee;
  const int stored_fraction = format.fraction_bits + format.padding;
  if (ieee && format.bits + format.padding == 32 && stored_fraction == 23) return visit(float{});
  if (ieee && format.bits == 64 && stored_fraction == 52) return visit(double{});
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

class LibraryKernel final : public Kernel {
 public:
  LibraryKernel(const KernelRequest& request, const Signature& declared, void* function)
      : Kernel(request.name, declared),
        function_(function),
        invoke_(request.scalar ? scalar_invoker(signature()) : nullptr) {}

  void run(const Call& call) override {
    invoke_ == nullptr ? invoke_batch(function_, signature(), call) : invoke_(function_, call);
  }

 private:
  void* function_;
  Invoke invoke_;
};

}  // namespace

std::unique_ptr<Kernel> open_library(const KernelRequest& request) {
  const std::size_t colon = request.name.rfind(':');
  if (colon == std::string::npos || colon == 0 || colon + 1 == request.name.size()) {
    throw InputError(fmt::format(
        "'{}' names no kernel: write path/lib.so:symbol, path/file.py:function or builtin:NAME", request.name));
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
    throw InputError(fmt::format("cannot load '{}' (build it with -shared -fPIC): {}", path, dlerror()));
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
