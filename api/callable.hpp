#pragma once

#include <sraudit/api/prototype.hpp>
#include <sraudit/properties/options.hpp>
#include <sraudit/properties/result.hpp>
#include <tuple>
#include <utility>

namespace sraudit {
namespace detail {

/// How a parameter of a function of arrays is made from an argument.
template <class T>
struct Passed {
  static_assert(std::is_integral_v<T>, "sraudit: a function of arrays takes spans or pointers, a seed and an offset");
  using Type = T;
  static constexpr Parameter::Form form = Parameter::Form::value;
  static T from(const Argument& argument) { return static_cast<T>(argument.integer); }
};

template <class T>
struct Passed<T*> {
  using Type = std::remove_const_t<T>;
  static constexpr Parameter::Form form = std::is_const_v<T> ? Parameter::Form::input : Parameter::Form::output;
  static T* from(const Argument& argument) { return reinterpret_cast<T*>(argument.data); }
};

template <class T>
struct Passed<std::span<T>> : Passed<T*> {
  static std::span<T> from(const Argument& argument) { return {Passed<T*>::from(argument), argument.length}; }
};

/// A function of spans, or of a count or two and pointers. It returns nothing, or 0 for success.
template <int counts, class X, class... Rest>
struct OnArrays {
  static Prototype prototype() { return {false, {parameter<X>(), parameter<Rest>()...}, counts == 2}; }

  static void run(auto& f, const Call& call, const Argument* arguments, bool /*has_seed*/) {
    [&]<std::size_t... i>(std::index_sequence<i...>) {
      const auto after = [&](auto... extents) {
        call_checked(f, extents..., Passed<X>::from(arguments[0]), Passed<Rest>::from(arguments[i + 1])...);
      };
      if constexpr (counts == 2) {
        after(call.tensor.rows(), call.tensor.columns());
      } else if constexpr (counts == 1) {
        after(call.size);
      } else {
        after();
      }
    }(std::index_sequence_for<Rest...>{});
  }

 private:
  template <class T>
  static Parameter parameter() {
    using Type = Passed<T>::Type;
    return {Passed<T>::form, Element::of<Type>(), std::is_same_v<Type, typename Passed<X>::Type>};
  }

  template <class F, class... Arguments>
  static void call_checked(F& f, Arguments... arguments) {
    using Status = std::invoke_result_t<F&, Arguments...>;
    static_assert(!std::is_same_v<Status, bool>, "sraudit: return void, or an int that is 0 for success");
    if constexpr (std::is_void_v<Status>) {
      f(arguments...);
    } else {
      const auto status = static_cast<std::int64_t>(f(arguments...));
      check_status(std::in_range<int>(status) ? static_cast<int>(status) : -1);
    }
  }
};

/// A function of one element.
template <class Y, class... Inputs>
struct OnElements {
  static Prototype prototype() {
    return {true,
            {{Parameter::Form::input, Element::of<Inputs>(), std::is_same_v<Inputs, Input<0>>}...,
             {Parameter::Form::output, Element::of<Y>(), std::is_same_v<Y, Input<0>>}}};
  }

  static void run(auto& f, const Call& call, const Argument* arguments, bool has_seed) {
    const std::size_t size = call.size;
    Y* y = Passed<Y*>::from(arguments[count]);
    if constexpr (count >= 3) {
      using Seed = Input<count - 2>;
      using Index = Input<count - 1>;
      if constexpr (std::is_integral_v<Seed> && std::is_integral_v<Index>) {
        if (has_seed) {
          const Seed seed = Passed<Seed>::from(arguments[count - 2]);
          const std::uint64_t offset = arguments[count - 1].integer;
          return with_columns(arguments, std::make_index_sequence<count - 2>{}, [&](const auto*... columns) {
            for (std::size_t i = 0; i < size; ++i) y[i] = f(columns[i]..., seed, static_cast<Index>(offset + i));
          });
        }
      }
    }
    with_columns(arguments, std::make_index_sequence<count>{}, [&](const auto*... columns) {
      for (std::size_t i = 0; i < size; ++i) y[i] = f(columns[i]...);
    });
  }

 private:
  static constexpr std::size_t count = sizeof...(Inputs);
  template <std::size_t i>
  using Input = std::tuple_element_t<i, std::tuple<Inputs...>>;

  template <std::size_t... i>
  static void with_columns(const Argument* arguments, std::index_sequence<i...> /*places*/, auto loop) {
    loop(Passed<const Input<i>*>::from(arguments[i])...);
  }
};

template <class Function>
struct Adapter {
  static_assert(sizeof(Function) == 0, "sraudit: the callable has none of the signatures that a kernel may have");
};
template <class Y, class X, class... Rest>
struct Adapter<std::function<Y(X, Rest...)>> : OnElements<Y, std::remove_cvref_t<X>, std::remove_cvref_t<Rest>...> {};
template <class Status, class X, class... Rest>
struct Adapter<std::function<Status(std::span<const X>, Rest...)>> : OnArrays<0, std::span<const X>, Rest...> {};
template <class Status, class X, class... Rest>
struct Adapter<std::function<Status(std::size_t, const X*, Rest...)>> : OnArrays<1, const X*, Rest...> {};
template <class Status, class X, class... Rest>
struct Adapter<std::function<Status(std::size_t, std::size_t, const X*, Rest...)>> : OnArrays<2, const X*, Rest...> {};

template <class F>
concept HasOneSignature = requires(F& f) { std::function{f}; } || requires { &std::remove_cvref_t<F>::operator(); };

template <class F>
struct AdapterOf {
  static_assert(HasOneSignature<F>, "sraudit: give the callable's parameters their types, in place of auto");
  using Type = Adapter<decltype(std::function{std::declval<std::decay_t<F>>()})>;
};

/// These two throw InputError.
Signature cast_signature(std::string_view from, std::string_view to, std::string_view random);
std::pair<Signature, Options> read_flags(std::string_view from, std::string_view to, std::string_view random,
                                         std::string_view flags);

/// Audits on one thread unless the options ask for more, since a callable may keep state.
Result audit_callable(Kernel& kernel, Options options);

}  // namespace detail

/// A kernel that is a function, a lambda or a function object. It is held by reference if F is one.
///
///     scalar     Y f(X x, W word)                     Y f(X x, S seed, size_t index)     Y f(X x)
///     spans      f(span<const X>, span<const W>, span<Y>), with a seed in the words' place, or with neither
///     pointers   f(size_t n, const X*, const W*, Y*), likewise
///     matrix     f(size_t rows, size_t columns, const X*, const W*, Y*), row-major, likewise
///
/// Further operands follow x, an offset follows the seed, and further results follow y. X and Y are any plain types
/// of the formats' sizes. A result of the input's own type is a value, unless it is an integer of the destination's
/// size.
template <class F>
class Callable final : public Kernel {
  using Adapter = detail::AdapterOf<F>::Type;

 public:
  /// A cast. `random` is "bits:N", "seed", "seed:64", either with "+offset", or "hidden". Throws InputError.
  Callable(F&& f, std::string_view from, std::string_view to, std::string_view random)
      : Callable(std::forward<F>(f), detail::cast_signature(from, to, random)) {}

  /// Any kernel. Throws InputError.
  Callable(F&& f, const Signature& declared)
      : Callable(detail::Binding(Adapter::prototype(), declared), std::forward<F>(f)) {}

  void run(const Call& call) override {
    try {
      binding_.run(call, [&](const detail::Argument* arguments) {
        Adapter::run(f_, call, arguments, signature().randomness.has_seed());
      });
    } catch (const std::exception&) {
      throw;
    } catch (...) {
      throw KernelError("throws an exception");
    }
  }

 private:
  Callable(detail::Binding binding, F&& f)
      : Kernel("callable", binding.signature()), binding_(std::move(binding)), f_(std::forward<F>(f)) {}

  detail::Binding binding_;
  F f_;
};

template <class F>
Callable(F&&, std::string_view, std::string_view, std::string_view) -> Callable<F>;
template <class F>
Callable(F&&, const Signature&) -> Callable<F>;

/// Audits a callable in this process: `audit(to_bf16, "binary32", "bfloat16", "bits:16")`. Throws InputError.
template <class F>
Result audit(F&& f, std::string_view from, std::string_view to, std::string_view random, const Options& options = {}) {
  Callable<F&> kernel(f, from, to, random);
  return detail::audit_callable(kernel, options);
}

/// The same with the flags of `sraudit audit`, which also declare operations, blocks and packed lanes:
/// `audit(add, "bfloat16", "bfloat16", "bits:16", "--op add --effort quick")`.
template <class F>
Result audit(F&& f, std::string_view from, std::string_view to, std::string_view random,
             const std::convertible_to<std::string_view> auto& flags) {
  const auto [signature, options] = detail::read_flags(from, to, random, flags);
  Callable<F&> kernel(f, signature);
  return detail::audit_callable(kernel, options);
}

}  // namespace sraudit
