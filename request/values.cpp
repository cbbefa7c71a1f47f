#include <sraudit/request/values.hpp>

#include <fmt/ranges.h>
#include <boost/tokenizer.hpp>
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

MagnitudeRange parse_range(const std::string& text) {
  require(std::ranges::count(text, ':') == 1 && text != ":",
          fmt::format(R"(a range is LO:HI, such as "2^-14:1" or ":2^-14", and not '{}')", text));
  const auto end = [](const std::string& part) {
    return part.empty() ? std::nullopt : number({.values = {{"range", part}}}, "range");
  };
  const std::size_t colon = text.find(':');
  MagnitudeRange range{end(text.substr(0, colon)).value_or(0), end(text.substr(colon + 1))};
  require(range.low >= 0 && (!range.high || range.low <= *range.high),
          fmt::format("a range is of magnitudes, the smaller first, which '{}' is not", text));
  return range;
}

Tensor::Index extents_of(const Arguments& arguments, const std::string& option) {
  constexpr std::uint64_t most = std::uint64_t{1} << 31;
  Tensor::Index extents;
  Wide size = 1;
  for (const std::string& part : split(arguments[option], "xX,() ")) {
    extents.push_back(*whole_number({.values = {{option, part}}}, option, 1, most));
    size *= extents.back();
    require(size <= most, option + " takes at most 2^31 elements");
  }
  require(!extents.empty() && extents.size() <= Tensor::most_axes,
          fmt::format("{} takes 1 to {} extents, as in 4096x1024", option, Tensor::most_axes));
  return extents;
}

std::vector<std::string> split(const std::string& text, const char* separators) {
  const boost::tokenizer<boost::char_separator<char>> parts(text, boost::char_separator<char>(separators));
  return {parts.begin(), parts.end()};
}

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
