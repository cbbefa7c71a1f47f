#include <sraudit/oracle/format_names.hpp>

#include <fmt/format.h>
#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <charconv>
#include <map>
#include <regex>
#include <sraudit/oracle/input_error.hpp>
#include <sraudit/oracle/suggestion.hpp>

namespace sraudit {
namespace {

constexpr int most_exponent_bits = 16;
constexpr int largest_bias = 1 << most_exponent_bits;
constexpr std::size_t longest_name = 200;

struct Specials {
  Nan nan;
  bool infinity;
};
constexpr Specials ieee{Nan::ieee, true};
constexpr Specials finite_with_nan{Nan::all_ones, false};
constexpr Specials unsigned_zero{Nan::negative_zero, false};
constexpr Specials no_specials{Nan::none, false};

void require(bool holds, const std::string& name, std::string_view condition) {
  if (!holds) throw InputError(fmt::format("format '{}': {}", name, condition));
}

Format floating(const std::string& name, int exponent_bits, int fraction_bits, int bias, Specials specials,
                Sign sign = Sign::magnitude) {
  require(exponent_bits >= 1 && exponent_bits <= most_exponent_bits, name, "it needs 1 to 16 exponent bits");
  require(fraction_bits >= 0 && fraction_bits <= 62, name, "it needs 0 to 62 fraction bits");
  const int bits = exponent_bits + fraction_bits + (sign == Sign::none ? 0 : 1);
  require(bits >= 2 && bits <= 64, name, "it needs 2 to 64 bits in all");
  require(bias >= -largest_bias && bias <= largest_bias, name, "its bias must lie within +-65536");
  require(specials.nan != Nan::ieee || fraction_bits > 0, name, "IEEE NaNs need a fraction bit; try specials=fn");
  require(specials.nan != Nan::negative_zero || sign != Sign::none, name, "specials=fnuz needs a sign bit");
  Format format{name, bits, fraction_bits, 1 - bias - fraction_bits, sign, specials.nan, specials.infinity};
  require(format.largest_rank() > 0, name, "it has no finite value but zero");
  return format;
}

Format fixed(const std::string& name, int bits, int fraction_bits, bool is_signed) {
  require(bits >= 2 && bits <= 64, name, "it needs 2 to 64 bits");
  require(fraction_bits >= -largest_bias && fraction_bits <= largest_bias, name, "frac must lie within +-65536");
  return {name, bits, Format::fixed_point, -fraction_bits, is_signed ? Sign::twos_complement : Sign::none};
}

Format p3109(const std::string& name, int bits, int precision, bool is_signed, bool extended) {
  const int exponent_bits = bits - precision + (is_signed ? 0 : 1);
  require(bits >= 3 && precision >= 1 && exponent_bits >= 1, name,
          "P3109 needs K >= 3 and 1 <= P < K (P <= K when unsigned)");
  return floating(name, exponent_bits, precision - 1, 1 << std::min(exponent_bits - 1, most_exponent_bits),
                  {is_signed ? Nan::negative_zero : Nan::all_ones, extended}, is_signed ? Sign::magnitude : Sign::none);
}

/// The key=value list of a described format.
class Description {
 public:
  Description(std::string name, std::initializer_list<std::string_view> keys) : name_(std::move(name)) {
    std::vector<std::string> fields;
    boost::split(fields, name_.substr(name_.find(':') + 1), boost::is_any_of(","));
    for (const std::string& field : fields) {
      const std::size_t equals = field.find('=');
      const std::string key = boost::trim_copy(field.substr(0, equals));
      require(equals != field.npos && std::ranges::count(keys, key) > 0, name_,
              fmt::format("'{}' is not one of its key=value fields (see 'sraudit list formats')", field));
      require(values_.emplace(key, boost::trim_copy(field.substr(equals + 1))).second, name_, key + " is given twice");
    }
  }

  int integer(const std::string& key, std::optional<int> otherwise = std::nullopt) const {
    if (!values_.contains(key)) {
      require(otherwise.has_value(), name_, "it needs " + key + "=N");
      return *otherwise;
    }
    const std::string& text = values_.at(key);
    int value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    require(error == std::errc() && end == text.data() + text.size(), name_, key + " must be a small whole number");
    return value;
  }

  /// The first choice is the default.
  template <class T>
  T choice(const std::string& key, std::initializer_list<std::pair<std::string_view, T>> choices) const {
    std::string words;
    for (const auto& [word, meaning] : choices) {
      if (!values_.contains(key) || values_.at(key) == word) return meaning;
      words += fmt::format(" {}", word);
    }
    throw InputError(fmt::format("format '{}': {} must be one of:{}", name_, key, words));
  }

 private:
  std::string name_;
  std::map<std::string, std::string> values_;
};

Format described_float(const std::string& name) {
  const Description description(name, {"e", "m", "bias", "specials", "signed"});
  const int exponent_bits = description.integer("e");
  const int usual_bias = (1 << (std::clamp(exponent_bits, 1, most_exponent_bits) - 1)) - 1;
  const auto specials = description.choice<Specials>(
      "specials", {{"ieee", ieee}, {"fn", finite_with_nan}, {"fnuz", unsigned_zero}, {"none", no_specials}});
  return floating(name, exponent_bits, description.integer("m"), description.integer("bias", usual_bias), specials,
                  description.choice<Sign>("signed", {{"yes", Sign::magnitude}, {"no", Sign::none}}));
}

Format described_fixed(const std::string& name) {
  const Description description(name, {"bits", "frac", "signed"});
  const int sign = description.choice<int>("signed", {{"yes", 1}, {"no", 0}, {"symmetric", 2}});
  Format format = fixed(name, description.integer("bits"), description.integer("frac"), sign > 0);
  format.symmetric = sign == 2;
  return format;
}

/// What the spellings of one name in PyTorch, JAX, Triton, ONNX, XLA, MLIR and PTX have in common.
std::string stem_of(std::string name) {
  static const std::array<std::pair<std::regex, const char*>, 5> rewrites{{
      // A module or an enumeration, and PTX's dot.
      {std::regex(R"(^([a-z_]*\.)+)"), ""},
      {std::regex("[-_]"), ""},
      // A packed type is named for its elements.
      {std::regex("x[24]$"), ""},
      // f8e4m3 and float8_e4m3 have infinities, but fp8_e4m3 is the OCP format.
      {std::regex(R"(^(?:fp8(?=e(?:[3-5]m[2-4]|8m0))|fp6(?=e[23]m[23])|fp4(?=e2m1)))"), ""},
      {std::regex("^fp?([468]e)"), "float$1"},
  }};
  for (const auto& [pattern, replacement] : rewrites) name = std::regex_replace(name, pattern, replacement);
  return name;
}

/// Every name and alias, with its format.
const std::map<std::string, const Format*>& formats_by_stem() {
  static const auto table = [] {
    std::map<std::string, const Format*> stems;
    for (const auto& [format, aliases] : named_formats()) {
      stems.emplace(stem_of(format.name), &format);
      for (const std::string_view alias : aliases) stems.emplace(stem_of(std::string(alias)), &format);
    }
    return stems;
  }();
  return table;
}

std::vector<std::string> known_names() {
  std::vector<std::string> names;
  for (const auto& [format, aliases] : named_formats()) {
    names.insert(names.end(), aliases.begin(), aliases.end());
    names.push_back(format.name);
  }
  return names;
}

}  // namespace

const std::vector<NamedFormat>& named_formats() {
  static const std::vector<NamedFormat> table{
      {floating("binary64", 11, 52, 1023, ieee), {"float64", "f64", "fp64", "double"}},
      {floating("binary32", 8, 23, 127, ieee), {"float32", "f32", "fp32", "float", "single"}},
      {floating("binary16", 5, 10, 15, ieee), {"float16", "f16", "fp16", "half"}},
      {floating("bfloat16", 8, 7, 127, ieee), {"bf16"}},
      {{"tf32", 19, 10, -136, Sign::magnitude, Nan::ieee, true, true, 13}, {"tensorfloat32", "tfloat32"}},
      {floating("e5m2", 5, 2, 15, ieee), {"float8_e5m2", "bf8", "ocp_e5m2", "fp8e5"}},
      {floating("e4m3", 4, 3, 7, finite_with_nan), {"float8_e4m3fn", "e4m3fn", "ocp_e4m3", "fp8e4nv"}},
      {floating("e5m2fnuz", 5, 2, 16, unsigned_zero), {"float8_e5m2fnuz", "fp8e5b16"}},
      {floating("e4m3fnuz", 4, 3, 8, unsigned_zero), {"float8_e4m3fnuz", "fp8e4b8"}},
      {floating("float8_e4m3b11fnuz", 4, 3, 11, unsigned_zero), {"e4m3b11fnuz"}},
      {floating("float8_e4m3", 4, 3, 7, ieee), {}},
      {floating("float8_e3m4", 3, 4, 3, ieee), {"e3m4"}},
      {floating("e3m2", 3, 2, 3, no_specials), {"float6_e3m2fn", "e3m2fn", "ocp_e3m2"}},
      {floating("e2m3", 2, 3, 1, no_specials), {"float6_e2m3fn", "e2m3fn", "ocp_e2m3"}},
      {floating("e2m1", 2, 1, 1, no_specials), {"float4_e2m1fn", "e2m1fn", "ocp_e2m1", "fp4", "float4_e2m1"}},
      {{"e8m0", 8, 0, -127, Sign::none, Nan::all_ones, false, false},
       {"float8_e8m0fnu", "e8m0fnu", "ocp_e8m0", "ue8m0", "float8_e8m0"}},
      {floating("ue5m3", 5, 3, 15, finite_with_nan, Sign::none), {"float8_e5m3fnu", "e5m3fnu"}},
      {floating("ue4m3", 4, 3, 7, finite_with_nan, Sign::none), {}},
      {fixed("int4", 4, 0, true), {"i4"}},
      {fixed("int8", 8, 0, true), {"i8", "qint8"}},
      {fixed("uint8", 8, 0, false), {"u8", "quint8"}},
      {fixed("int16", 16, 0, true), {"i16", "short"}},
      {fixed("int32", 32, 0, true), {"i32", "int", "qint32"}},
      {fixed("mxint8", 8, 6, true), {"ocp_int8"}},
  };
  return table;
}

Format parse_format(std::string_view name) {
  if (name.size() > longest_name)
    throw InputError(fmt::format("a format name has at most {} characters", longest_name));
  const std::string key = boost::to_lower_copy(boost::trim_copy(std::string(name)));
  if (key.starts_with("float:")) return described_float(key);
  if (key.starts_with("fixed:")) return described_fixed(key);
  for (const auto& [format, aliases] : named_formats()) {
    if (key == format.name || std::ranges::count(aliases, key) > 0) return format;
  }
  const std::string stem = stem_of(key);
  if (const auto named = formats_by_stem().find(stem); named != formats_by_stem().end()) return *named->second;
  static const std::regex p3109_name(R"(binary(\d{1,4})p(\d{1,4})([su])([ef]))");
  static const std::regex integer_name(R"((?:(uint|ui|u)|int|si|s|i)(\d{1,4})t?)");
  std::smatch parts;
  if (std::regex_match(stem, parts, p3109_name)) {
    return p3109(stem, std::stoi(parts[1]), std::stoi(parts[2]), parts[3] == "s", parts[4] == "e");
  }
  if (std::regex_match(stem, parts, integer_name))
    return fixed((parts[1].matched ? "uint" : "int") + parts[2].str(), std::stoi(parts[2]), 0, !parts[1].matched);
  throw InputError(fmt::format("unknown format '{}'{}: 'sraudit list formats' shows the names and how to describe one",
                               name, suggestion(key.substr(key.rfind('.') + 1), known_names())));
}

std::optional<Format> float_format(std::string_view dtype) try {
  const Format format = parse_format(dtype);
  return format.is_fixed() ? std::nullopt : std::optional(format);
} catch (const InputError&) {
  return std::nullopt;
}

}  // namespace sraudit
