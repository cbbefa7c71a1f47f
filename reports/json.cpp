#include <sraudit/reports/json.hpp>

#include <nlohmann/json.hpp>

namespace sraudit {
namespace {

using Json = nlohmann::ordered_json;

// Each structure lists its keys once, for writing and for reading.
// clang-format off
void fields(Witness& it, auto key) {
  key("x", it.code), key("value", it.value), key("bits", it.word), key("seed", it.seed), key("index", it.index), key("length", it.length);
  key("offset", it.offset), key("operands", it.operands), key("line", it.line);
}
void fields(Finding& it, auto key) {
  key("message", it.message), key("witness", it.witness), key("expected", it.expected), key("observed", it.observed);
  key("extent", it.extent), key("exponents", it.exponents), key("fix", it.fix), key("accept", it.accept), key("replay", it.replay);
  key("traceback", it.traceback);
}
void fields(Check& it, auto key) {
  key("id", it.id), key("verdict", it.verdict), key("evidence", it.evidence), key("summary", it.summary), key("findings", it.findings);
}
void fields(Identified& it, auto key) {
  key("rule", it.rule), key("bits", it.bits);
}
void fields(Spread& it, auto key) {
  key("calls", it.calls), key("draws_each", it.draws_each), key("mean", it.mean);
  key("standard_deviation", it.standard_deviation), key("range", it.range);
}
void fields(Bias& it, auto key) {
  key("mean", it.mean), key("worst", it.worst), key("estimated", it.estimated);
  key("mean_interval", it.mean_interval), key("worst_interval", it.worst_interval);
  key("limited_random_bits", it.limited_random_bits), key("limited_precision_inputs", it.limited_precision_inputs), key("spread", it.spread);
}
void fields(RegionReport& it, auto key) {
  key("region", it.region), key("behaves_as", it.behaves_as), key("identified", it.identified), key("signed", it.on_signed_values);
  key("layout", it.layout), key("naming_evaluations", it.naming_evaluations), key("bias", it.bias);
}
void fields(RuledOut& it, auto key) {
  key("where", it.where), key("bias", it.bias), key("draws", it.draws);
}
void fields(Fact& it, auto key) {
  key("id", it.id), key("text", it.text), key("value", it.value);
}
void fields(Result& it, auto key) {
  key("verdict", it.verdict), key("kernel", it.kernel), key("from", it.from), key("to", it.to), key("random", it.random);
  key("contract", it.contract), key("evaluations", it.evaluations), key("coverage", it.coverage), key("checks", it.checks);
  key("identified", it.identified), key("bias", it.bias), key("regions", it.regions), key("ruled_out", it.ruled_out);
  key("operation", it.operation), key("matches", it.matches), key("facts", it.facts);
  key("notes", it.notes), key("provenance", it.provenance);
}
// clang-format on

template <class T, template <class...> class Template>
constexpr bool is_a = false;
template <template <class...> class Template, class... Arguments>
constexpr bool is_a<Template<Arguments...>, Template> = true;

struct AnyKey {
  void operator()(const char* /*name*/, auto& /*field*/) const {}
};

template <class T>
concept HasFields = requires(T& value) { fields(value, AnyKey{}); };

template <class T>
Json write(T& value) {
  Json json;
  if constexpr (HasFields<T>) {
    fields(value, [&](const char* name, auto& field) { json[name] = write(field); });
  } else if constexpr (is_a<T, std::optional>) {
    if (value) json = write(*value);
  } else if constexpr (is_a<T, std::vector>) {
    json = Json::array();
    for (auto& element : value) json.push_back(write(element));
  } else if constexpr (is_a<T, std::variant>) {
    json = std::visit([](const auto& held) { return Json(held); }, value);
  } else if constexpr (std::is_enum_v<T>) {
    json = name_of(value);
  } else {
    json = value;
  }
  return json;
}

template <class T>
void read(const Json& json, T& value) {
  if constexpr (HasFields<T>) {
    fields(value, [&](const char* name, auto& field) { read(json.at(name), field); });
  } else if constexpr (is_a<T, std::optional>) {
    if (!json.is_null()) read(json, value.emplace());
  } else if constexpr (is_a<T, std::vector>) {
    for (const Json& element : json) read(element, value.emplace_back());
  } else if constexpr (is_a<T, std::variant>) {
    value = json.is_string() ? Quantity(json.get<std::string>()) : Quantity(json.get<double>());
  } else if constexpr (std::is_enum_v<T>) {
    // name_of throws past the last name.
    for (value = T{}; name_of(value) != json.get<std::string>();) value = static_cast<T>(static_cast<int>(value) + 1);
  } else {
    json.get_to(value);
  }
}

}  // namespace

std::string to_json(const Result& result) {
  Result copy = result;
  Json json{{"schema", Result::schema}};
  json.update(write(copy));
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

Result result_from_json(std::string_view text) {
  try {
    const Json json = Json::parse(text);
    if (json.at("schema").get<std::string>() != Result::schema)
      throw std::invalid_argument("its schema is not " + std::string(Result::schema));
    Result result;
    read(json, result);
    return result;
  } catch (const std::exception& error) {
    throw std::invalid_argument(std::string("not the result of an audit: ") + error.what());
  }
}

}  // namespace sraudit
