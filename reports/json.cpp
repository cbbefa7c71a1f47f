#include <sraudit/reports/json.hpp>

#include <fmt/format.h>
#include <algorithm>
#include <nlohmann/json.hpp>
#include <sraudit/reports/agreement.hpp>
#include <sraudit/reports/fields.hpp>
#include <sraudit/reports/shareable.hpp>

namespace sraudit {
namespace {

using namespace detail;
using Written = nlohmann::ordered_json;
/// An ordered object takes quadratic time to parse.
using Parsed = nlohmann::json;

template <class T>
Written write(T& value) {
  Written json;
  if constexpr (HasSchema<T>) json["schema"] = T::schema;
  if constexpr (HasFields<T>) {
    fields(value, [&](const char* name, auto& field, auto...) { json[name] = write(field); });
  } else if constexpr (is_a<T, std::optional>) {
    if (value) json = write(*value);
  } else if constexpr (is_a<T, std::vector>) {
    json = Written::array();
    for (auto& element : value) json.push_back(write(element));
  } else if constexpr (is_a<T, std::variant>) {
    json = std::visit([](const auto& held) { return Written(held); }, value);
  } else if constexpr (std::is_enum_v<T>) {
    json = name_of(value);
  } else {
    json = value;
  }
  return json;
}

/// Indented, but with each array of numbers on one line: a figure has hundreds of them.
void print(const Written& json, std::size_t indent, std::string& text) {
  if (!json.is_structured() || json.empty() ||
      (json.is_array() && (json.front().is_number() || json.front().is_null()))) {
    text += json.dump();
    return;
  }
  char before = json.is_array() ? '[' : '{';
  for (auto entry = json.begin(); entry != json.end(); ++entry) {
    (text += std::exchange(before, ',')).append("\n").append(indent + 2, ' ');
    if (json.is_object()) text += Written(entry.key()).dump() + ": ";
    print(*entry, indent + 2, text);
  }
  text.append("\n").append(indent, ' ') += json.is_array() ? ']' : '}';
}

template <class T>
std::string document(T result) {
  std::string text;
  print(write(result), 0, text);
  return text + "\n";
}

/// The path grows as it is thrown outward.
struct Damage {
  std::string path;
  std::string what;
};

void require(bool holds, const char* what) {
  if (!holds) throw Damage{{}, what};
}

template <class T>
void read(const Parsed& json, T& value);

template <class T>
void read_key(const Parsed& json, const std::string& name, T& value) try {
  const auto found = json.find(name);
  require(found != json.end(), "is missing");
  read(*found, value);
} catch (Damage& damage) {
  damage.path.insert(0, "." + name.substr(0, 40));
  throw;
}

template <class T>
void read_elements(const Parsed& json, T& values) {
  require(json.is_array(), "is not an array");
  if constexpr (!is_a<T, std::vector>) require(values.size() == json.size(), "has the wrong length");
  for (std::size_t i = 0; i < json.size(); ++i) {
    // One by one, as a long array of anything else is not worth the memory of as many results.
    if constexpr (is_a<T, std::vector>) values.emplace_back();
    try {
      read(json[i], values[i]);
    } catch (Damage& damage) {
      damage.path.insert(0, fmt::format("[{}]", i));
      throw;
    }
  }
}

template <class T>
void read_name(const Parsed& json, T& value) try {
  for (value = T{}; !json.is_string() || name_of(value) != json.get_ref<const std::string&>();)
    value = static_cast<T>(static_cast<int>(value) + 1);
} catch (const std::out_of_range&) {
  throw Damage{{}, "is none of the names that it may have"};
}

template <class T>
void read(const Parsed& json, T& value) {
  if constexpr (HasFields<T>) {
    require(json.is_object(), "is not an object");
    fields(value, [&](const char* name, auto& field, auto... added_later) {
      if (sizeof...(added_later) == 0 || json.contains(name)) read_key(json, name, field);
    });
  } else if constexpr (is_a<T, std::optional>) {
    if (!json.is_null()) read(json, value.emplace());
  } else if constexpr (is_a<T, std::vector> || std::is_same_v<T, Bounds>) {
    read_elements(json, value);
  } else if constexpr (is_a<T, std::map>) {
    require(json.is_object(), "is not an object");
    for (const auto& entry : json.items()) read_key(json, entry.key(), value[entry.key()]);
  } else if constexpr (is_a<T, std::variant>) {
    json.is_string() ? read(json, value.template emplace<std::string>()) : read(json, value.template emplace<double>());
  } else if constexpr (std::is_enum_v<T>) {
    read_name(json, value);
  } else if constexpr (std::is_same_v<T, double>) {
    // JSON writes whatever is not finite as null.
    require(json.is_number() || json.is_null(), "is not a number");
    value = json.is_null() ? std::numeric_limits<double>::quiet_NaN() : json.get<double>();
  } else {
    if constexpr (std::is_same_v<T, std::string>) require(json.is_string(), "is not a string");
    if constexpr (std::is_same_v<T, bool>) require(json.is_boolean(), "is neither true nor false");
    if constexpr (std::is_same_v<T, int>) require(json.is_number_integer(), "is not an integer");
    if constexpr (std::is_same_v<T, std::uint64_t>) require(json.is_number_unsigned(), "is not a count");
    json.get_to(value);
  }
}

/// A result is nested 10 deep. The parser has no limit of its own, and takes 80 bytes for each bracket.
constexpr int deepest = 64;

bool is_too_deep(std::string_view text) {
  std::ptrdiff_t depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size() && depth <= deepest; ++i) {
    const char letter = text[i];
    if (letter == '\\') ++i;
    if (letter == '"') in_string = !in_string;
    if (!in_string && (letter == '[' || letter == '{')) ++depth;
    if (!in_string && (letter == ']' || letter == '}')) --depth;
  }
  return depth > deepest;
}

}  // namespace

std::string to_json(const Result& result) { return document(shareable(result)); }
std::string to_json(const SuiteResult& suite) { return document(shareable(suite)); }
std::string to_json(const Comparison& comparison) { return document(comparison); }

std::variant<Result, SuiteResult> any_result_from_json(std::string_view text) {
  const auto refuse = [](const std::string& why) {
    return std::invalid_argument("not the result of an audit: " + why);
  };
  if (is_too_deep(text)) throw refuse(fmt::format("it is nested more than {} deep", deepest));
  try {
    const Parsed json = Parsed::parse(text);
    std::string schema;
    read_key(json, "schema", schema);
    std::variant<Result, SuiteResult> result;
    if (schema == SuiteResult::schema) {
      result = SuiteResult{};
    } else if (schema != Result::schema) {
      throw refuse(fmt::format("its schema is neither {} nor {}", Result::schema, SuiteResult::schema));
    }
    std::visit([&](auto& held) { read(json, held); }, result);
    if (const auto contradiction = std::visit([](const auto& held) { return contradiction_in(held); }, result))
      throw std::invalid_argument("damaged: " + *contradiction);
    return result;
  } catch (const Damage& damage) {
    throw refuse(damage.path.substr(1) + " " + damage.what);
  } catch (const Parsed::parse_error& error) {
    if (error.byte > text.size()) throw refuse(text.empty() ? "it is empty" : "its JSON is cut short");
    const auto line = std::ranges::count(text.substr(0, error.byte - 1), '\n') + 1;
    throw refuse(fmt::format("it is not JSON from byte {} on, in line {}", error.byte, line));
  } catch (const Parsed::out_of_range&) {
    throw refuse("it holds a number that is too large");
  }
}

Result result_from_json(std::string_view text) {
  auto result = any_result_from_json(text);
  if (auto* audit = std::get_if<Result>(&result)) return std::move(*audit);
  throw std::invalid_argument("not the result of an audit: it is that of a suite");
}

}  // namespace sraudit
