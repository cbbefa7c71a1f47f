#pragma once

#include <functional>
#include <sraudit/adapters/kernel.hpp>
#include <sraudit/properties/options.hpp>
#include <sraudit/properties/result.hpp>
#include <utility>
#include <vector>

namespace sraudit {
namespace detail {

/// What the type of an input or a result says about it.
struct Element {
  std::size_t bytes;
  bool is_integer;
  /// The format of a floating-point type that the language has, and null for any other type.
  const char* format;

  template <class T>
  static constexpr Element of() {
    static_assert(std::is_trivially_copyable_v<T>, "sraudit: an element must be a plain code or value");
    const char* name = std::is_same_v<T, float> ? "binary32" : std::is_same_v<T, double> ? "binary64" : nullptr;
#ifdef __FLT16_MAX__
    if (std::is_same_v<T, _Float16>) name = "binary16";
#endif
    return {sizeof(T), std::is_integral_v<T> || std::is_enum_v<T>, name};
  }
};

/// What a callable's parameter types say about it.
struct Shape {
  Randomness::Kind kind;
  Element input;
  Element result;
  bool returns_its_input_type;
  /// The size of its word or seed.
  std::size_t random_bytes;
};

/// Throws InputError when the formats or the randomness do not fit the shape.
Signature signature_of(const Shape& shape, std::string_view from, std::string_view to, std::string_view random);

template <class T>
std::span<T> span_of(Column column, std::size_t size) {
  return {column.as<T>(), size};
}

/// The three shapes of kernel, each as run(f, x, randomness..., y) on spans.
template <class Function>
struct Adapter {
  static_assert(sizeof(Function) == 0, "sraudit: the callable has none of the signatures that a kernel may have");
};

template <class Input, class Result, class Random, Randomness::Kind kind>
struct Types {
  using X = std::remove_cvref_t<Input>;
  using Y = Result;
  using R = std::remove_cvref_t<Random>;
  static constexpr Shape shape{kind, Element::of<X>(), Element::of<Y>(), std::is_same_v<X, Y>, sizeof(R)};
};

template <class Y, class X, class W>
  requires std::is_integral_v<std::remove_cvref_t<W>>
struct Adapter<std::function<Y(X, W)>> : Types<X, Y, W, Randomness::Kind::bits> {
  static void run(auto& f, auto x, auto words, auto y) {
    for (std::size_t i = 0; i < x.size(); ++i) y[i] = f(x[i], words[i]);
  }
};

template <class Y, class X, class S, class I>
  requires std::is_integral_v<std::remove_cvref_t<I>>
struct Adapter<std::function<Y(X, S, I)>> : Types<X, Y, S, Randomness::Kind::seed> {
  static void run(auto& f, auto x, auto seed, auto y) {
    for (std::size_t i = 0; i < x.size(); ++i) y[i] = f(x[i], seed, static_cast<std::remove_cvref_t<I>>(i));
  }
};

template <class Y, class X>
struct Adapter<std::function<Y(X)>> : Types<X, Y, char, Randomness::Kind::hidden> {
  static void run(auto& f, auto x, auto y) {
    for (std::size_t i = 0; i < x.size(); ++i) y[i] = f(x[i]);
  }
};

/// Calls a kernel on arrays, which returns nothing, or 0 for success.
template <class F, class... Arguments>
void call_checked(F& f, Arguments... arguments) {
  using Status = std::invoke_result_t<F&, Arguments...>;
  static_assert(!std::is_same_v<Status, bool>, "sraudit: return void, or an int that is 0 for success");
  if constexpr (std::is_void_v<Status>) {
    f(arguments...);
  } else {
    const auto status = static_cast<std::int64_t>(f(arguments...));
    check_status(std::in_range<int>(status) ? static_cast<int>(status) : -1);
  }
}

struct OnSpans {
  static void run(auto& f, auto... arguments) { call_checked(f, arguments...); }
};

struct OnPointers {
  static auto pointer(auto argument) {
    if constexpr (std::is_integral_v<decltype(argument)>) {
      return argument;
    } else {
      return argument.data();
    }
  }
  static void run(auto& f, auto x, auto... rest) { call_checked(f, x.size(), x.data(), pointer(rest)...); }
};

template <class R, class X, class W, class Y>
struct Adapter<std::function<R(std::span<const X>, std::span<const W>, std::span<Y>)>>
    : Types<X, Y, W, Randomness::Kind::bits>, OnSpans {};
template <class R, class X, std::integral S, class Y>
struct Adapter<std::function<R(std::span<const X>, S, std::span<Y>)>> : Types<X, Y, S, Randomness::Kind::seed>,
                                                                        OnSpans {};
template <class R, class X, class Y>
struct Adapter<std::function<R(std::span<const X>, std::span<Y>)>> : Types<X, Y, char, Randomness::Kind::hidden>,
                                                                     OnSpans {};

template <class R, class X, class W, class Y>
struct Adapter<std::function<R(std::size_t, const X*, const W*, Y*)>> : Types<X, Y, W, Randomness::Kind::bits>,
                                                                        OnPointers {};
template <class R, class X, std::integral S, class Y>
struct Adapter<std::function<R(std::size_t, const X*, S, Y*)>> : Types<X, Y, S, Randomness::Kind::seed>, OnPointers {};
template <class R, class X, class Y>
struct Adapter<std::function<R(std::size_t, const X*, Y*)>> : Types<X, Y, char, Randomness::Kind::hidden>,
                                                              OnPointers {};

template <class F>
concept HasOneSignature = requires(F& f) { std::function{f}; } || requires { &std::remove_cvref_t<F>::operator(); };

template <class F>
struct AdapterOf {
  static_assert(HasOneSignature<F>, "sraudit: give the callable's parameters their types, in place of auto");
  using Type = Adapter<decltype(std::function{std::declval<std::decay_t<F>>()})>;
};

/// Audits on one thread unless the options ask for more, since a callable may keep state.
Result audit_callable(Kernel& kernel, Options options);

}  // namespace detail

/// A kernel that is a function, a lambda or a function object. It is held by reference if F is one.
///
///     scalar     Y f(X x, W word)                     Y f(X x, S seed, size_t index)     Y f(X x)
///     spans      f(span<const X>, span<const W>, span<Y>), with a seed in the words' place, or with neither
///     pointers   f(size_t n, const X*, const W*, Y*), likewise
///
/// X and Y are any plain types of the formats' sizes. A result of the input's own type is a value, unless it is an
/// integer of the destination's size.
template <class F>
class Callable final : public Kernel {
  using Adapter = typename detail::AdapterOf<F>::Type;

 public:
  /// `random` is "bits:N", "seed", "seed:64" or "hidden". Throws InputError.
  Callable(F&& f, std::string_view from, std::string_view to, std::string_view random)
      : Kernel("callable", detail::signature_of(Adapter::shape, from, to, random)), f_(std::forward<F>(f)) {}

  void run(const Call& call) override {
    try {
      dispatch(call);
    } catch (const std::exception&) {
      throw;
    } catch (...) {
      throw KernelError("throws an exception");
    }
  }

 private:
  void dispatch(const Call& call) {
    using Random = typename Adapter::R;
    const auto x = detail::span_of<const typename Adapter::X>(call.x(), call.size);
    const auto y = detail::span_of<typename Adapter::Y>(call.y(), call.size);
    if constexpr (Adapter::shape.kind == Randomness::Kind::hidden) {
      Adapter::run(f_, x, y);
    } else if constexpr (Adapter::shape.kind == Randomness::Kind::seed) {
      Adapter::run(f_, x, static_cast<Random>(call.seed), y);
    } else if (call.words.width == sizeof(Random)) {
      Adapter::run(f_, x, detail::span_of<const Random>(call.words, call.size), y);
    } else {
      std::vector<Random> words(call.size);
      for (std::size_t i = 0; i < call.size; ++i) words[i] = static_cast<Random>(call.words.get(i));
      Adapter::run(f_, x, std::span<const Random>(words), y);
      // So that `batch` sees a write to them.
      for (std::size_t i = 0; i < call.size; ++i)
        call.words.set(i, static_cast<std::make_unsigned_t<Random>>(words[i]));
    }
  }

  F f_;
};

template <class F>
Callable(F&&, std::string_view, std::string_view, std::string_view) -> Callable<F>;

/// Audits a callable in this process: `audit(to_bf16, "binary32", "bfloat16", "bits:16")`. Throws InputError.
template <class F>
Result audit(F&& f, std::string_view from, std::string_view to, std::string_view random, const Options& options = {}) {
  Callable<F&> kernel(f, from, to, random);
  return detail::audit_callable(kernel, options);
}

}  // namespace sraudit
