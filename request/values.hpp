#pragma once

#include <algorithm>
#include <sraudit/oracle/input_error.hpp>
#include <sraudit/oracle/rational.hpp>
#include <sraudit/properties/options.hpp>
#include <sraudit/request/arguments.hpp>
#include <vector>

/// The values of options. Each throws InputError that names the option, and is empty if it was not given.
namespace sraudit {

std::optional<Rational> number(const Arguments& arguments, const std::string& option);

/// 1000000, 1e6, 2^20 or 0x100000, from `least` to `most`.
std::optional<std::uint64_t> whole_number(const Arguments& arguments, const std::string& option,
                                          std::uint64_t least = 0, std::uint64_t most = ~std::uint64_t{0});

/// The place of the value among the words, in any letter case.
std::optional<std::size_t> word_among(const Arguments& arguments, const std::string& option,
                                      const std::vector<std::string_view>& words);

/// The words are in the order of the enumeration.
template <class Enum>
std::optional<Enum> choice(const Arguments& arguments, const std::string& option,
                           const std::vector<std::string_view>& words) {
  const auto place = word_among(arguments, option, words);
  return place ? std::optional(static_cast<Enum>(*place)) : std::nullopt;
}

/// LO:HI, where either end may be left out.
MagnitudeRange parse_range(const std::string& text);

/// 4096x1024, 4096,1024 or one number.
Tensor::Index extents_of(const Arguments& arguments, const std::string& option);

/// The parts between any of the separators, without the empty ones.
std::vector<std::string> split(const std::string& text, const char* separators);

std::string lower_case(std::string text);

}  // namespace sraudit
