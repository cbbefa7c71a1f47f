#include <sraudit/request/values.hpp>

#include <fmt/ranges.h>
#include <cctype>

namespace sraudit {
namespace {

Rational parse(const std::string& option, const std::string& text) {
  try {
    return Rational::parse(text);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", option, error.what()));
  }
}

}  // namespace

std::string lower_case(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return text;
}

std::optional<Rational> number(const Arguments& arguments, const std::string& option) {
  const auto text = arguments.find(option);
  return text ? std::optional(parse(option, *text)) : std::nullopt;
}

std::optional<std::uint64_t> whole_number(const Arguments& arguments, const std::string& option, std::uint64_t least,
                                          std::uint64_t most) {
  if (!arguments.find(option)) return std::nullopt;
  const std::string text = lower_case(arguments[option]);
  const Rational value =
      parse(option, text.starts_with("0x") && text.find('p') == std::string::npos ? text + "p0" : text);
  if (value < least || value > most || Rational::dyadic(value.floor(), 0) != value) {
    throw InputError(fmt::format("{} takes a whole number from {} to {}, not '{}'", option, least,
                                 most == ~std::uint64_t{0} ? "2^64 - 1" : std::to_string(most), arguments[option]));
  }
  return static_cast<std::uint64_t>(value.floor());
}

std::optional<std::size_t> word_among(const Arguments& arguments, const std::string& option,
                                      const std::vector<std::string_view>& words) {
  if (!arguments.find(option)) return std::nullopt;
  const auto found = std::ranges::find(words, lower_case(arguments[option]));
  if (found == words.end())
    throw InputError(fmt::format("{} takes one of {}, not '{}'", option, fmt::join(words, ", "), arguments[option]));
  return found - words.begin();
}

}  // namespace sraudit
