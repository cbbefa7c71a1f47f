#pragma once

#include <cmath>
#include <ranges>
#include <sraudit/adapters/kernel.hpp>
#include <sraudit/properties/estimator.hpp>
#include <tuple>

namespace sraudit {
namespace detail {

template <class T>
concept OwnsFloats = std::floating_point<typename T::value_type> && requires(T& values) { values.swap(values); };

template <class T>
std::string dtype_name() {
  return (std::is_floating_point_v<T> ? "binary" : "int") + std::to_string(8 * sizeof(T));
}

/// Of a number, or of a range of numbers.
template <class T>
Estimate estimate_of(const T& result) {
  if constexpr (std::is_arithmetic_v<T>) {
    Estimate one = estimate_of(std::array{result});
    one.shape.clear();
    return one;
  } else {
    using Number = std::ranges::range_value_t<T>;
    std::vector<double> values(std::ranges::begin(result), std::ranges::end(result));
    return {"y", {values.size()}, values, dtype_name<Number>()};
  }
}

template <class F, class Reference, class... Inputs>
class CallableEstimator final : public Estimator {
  static constexpr bool takes_seed = std::is_invocable_v<F&, const Inputs&..., std::uint32_t>;
  static_assert(takes_seed || std::is_invocable_v<F&, const Inputs&...>,
                "sraudit: the function takes the inputs, and then perhaps a seed");

 public:
  CallableEstimator(F& f, Reference& reference, const Inputs&... given)
      : f_(f), reference_(reference), given_(given...) {
    if (takes_seed) random = "seed";
    (describe(given), ...);
    provenance["backend"] = "C++ callable";
  }

  std::vector<Estimate> draw(Scaling scaling, std::uint32_t seed) override {
    if constexpr (takes_seed) {
      return call([&](const auto&... all) { return f_(all..., seed); }, scaling);
    } else {
      return call(f_, scaling);
    }
  }

  std::vector<Estimate> reference(Scaling scaling) override { return call(reference_, scaling); }

 private:
  template <class T>
  void describe(const T& given) {
    Input& input = inputs.emplace_back(Input{"input " + std::to_string(inputs.size() + 1), "other", 1});
    if constexpr (std::ranges::sized_range<const T>) input.size = std::ranges::size(given);
    if constexpr (OwnsFloats<T>) {
      for (const auto value : given) input.largest = std::max(input.largest, std::abs(static_cast<double>(value)));
      input.dtype = dtype_name<typename T::value_type>();
    }
  }

  std::vector<Estimate> call(auto&& function, Scaling scaling) try {
    if (scaling.factor == 1) return {estimate_of(std::apply(function, given_))};
    std::size_t place = 0;
    const auto scaled = [&]<class T>(const T& given) -> decltype(auto) {
      const bool is_chosen = place++ == scaling.input;
      if constexpr (OwnsFloats<T>) {
        T copy = given;
        for (auto& value : copy) value *= static_cast<typename T::value_type>(is_chosen ? scaling.factor : 1);
        return copy;
      } else {
        return given;
      }
    };
    // Braces keep the order of the inputs.
    const auto all =
        std::apply([&](const auto&... each) { return std::tuple<decltype(scaled(each))...>{scaled(each)...}; }, given_);
    return {estimate_of(std::apply(function, all))};
  } catch (const std::exception& error) {
    throw KernelError(std::string("throws: ") + error.what());
  }

  F& f_;
  Reference& reference_;
  std::tuple<const Inputs&...> given_;
};

}  // namespace detail

/// Whether the mean of f(inputs..., seed), or of f(inputs...), is reference(inputs...). Both return a number or a range
/// of numbers. Inputs that are containers of floats are also tried at other scales. Throws InputError.
template <class F, class Reference, class... Inputs>
Result audit_unbiased(const UnbiasedOptions& options, F&& f, Reference&& reference, const Inputs&... inputs) {
  detail::CallableEstimator<std::remove_reference_t<F>, std::remove_reference_t<Reference>, Inputs...> estimator(
      f, reference, inputs...);
  return audit_unbiased(static_cast<Estimator&>(estimator), options);
}

template <class F, class Reference, class... Inputs>
  requires(!std::is_same_v<std::remove_cvref_t<F>, UnbiasedOptions> &&
           !std::derived_from<std::remove_cvref_t<F>, Estimator>)
Result audit_unbiased(F&& f, Reference&& reference, const Inputs&... inputs) {
  return audit_unbiased(UnbiasedOptions{}, f, reference, inputs...);
}

}  // namespace sraudit
