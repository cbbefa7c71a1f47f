#pragma once

#include <sraudit/reports/comparison.hpp>

/// Each structure of a result lists its keys once, for whatever walks all of them.
namespace sraudit::detail {

/// Marks a key that results of an earlier version lack.
inline constexpr bool added_later = true;

// clang-format off
void fields(Witness& it, auto key) {
  key("x", it.code), key("value", it.value), key("bits", it.word), key("seed", it.seed), key("index", it.index), key("length", it.length);
  key("offset", it.offset), key("operands", it.operands), key("line", it.line);
  key("shape", it.shape, added_later), key("strides", it.strides, added_later), key("indices", it.indices, added_later);
}
void fields(Finding& it, auto key) {
  key("cause", it.cause, added_later), key("message", it.message), key("witness", it.witness), key("expected", it.expected), key("observed", it.observed);
  key("extent", it.extent), key("exponents", it.exponents), key("regions", it.regions, added_later), key("fix", it.fix), key("accept", it.accept), key("replay", it.replay);
  key("traceback", it.traceback), key("matters", it.matters, added_later), key("correlation", it.correlation, added_later);
}
void fields(RegionVerdict& it, auto key) {
  key("region", it.region), key("verdict", it.verdict), key("evidence", it.evidence);
}
void fields(Check& it, auto key) {
  key("id", it.id), key("verdict", it.verdict), key("evidence", it.evidence), key("summary", it.summary), key("findings", it.findings);
  key("regions", it.regions);
}
void fields(Identified& it, auto key) {
  key("rule", it.rule), key("bits", it.bits);
}
void fields(Spread& it, auto key) {
  key("calls", it.calls), key("draws_each", it.draws_each), key("mean", it.mean);
  key("standard_deviation", it.standard_deviation), key("range", it.range);
}
void fields(Bias& it, auto key) {
  key("mean", it.mean), key("worst", it.worst), key("estimated", it.estimated), key("derived", it.derived, added_later);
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
void fields(Covered& it, auto key) {
  key("longest_call", it.longest_call), key("limited_by", it.limited_by), key("period", it.period), key("seed_differences", it.seed_differences);
  key("tensors", it.tensors, added_later), key("refused", it.refused, added_later), key("untested", it.untested, added_later);
}
void fields(Fact& it, auto key) {
  key("id", it.id), key("text", it.text), key("value", it.value);
}
void fields(Series& it, auto key) {
  key("name", it.name), key("mark", it.mark), key("x", it.x), key("y", it.y), key("low", it.low), key("high", it.high);
}
void fields(Figure& it, auto key) {
  key("id", it.id), key("title", it.title), key("caption", it.caption), key("checks", it.checks);
  key("x_label", it.x_label), key("y_label", it.y_label), key("log_x", it.log_x), key("log_y", it.log_y);
  key("rows", it.rows), key("series", it.series);
}
void fields(Result& it, auto key) {
  key("verdict", it.verdict), key("kernel", it.kernel), key("from", it.from), key("to", it.to), key("random", it.random);
  key("contract", it.contract), key("evaluations", it.evaluations), key("coverage", it.coverage), key("checks", it.checks);
  key("identified", it.identified), key("bias", it.bias), key("regions", it.regions), key("ruled_out", it.ruled_out);
  key("operation", it.operation), key("matches", it.matches), key("facts", it.facts), key("covered", it.covered, added_later), key("range", it.range, added_later);
  key("matters", it.matters, added_later), key("notes", it.notes), key("provenance", it.provenance), key("figures", it.figures);
}
void fields(Deviation& it, auto key) {
  key("check", it.check), key("reason", it.reason), key("occurred", it.occurred);
}
void fields(SuiteCase& it, auto key) {
  key("name", it.name), key("kernel", it.kernel), key("column", it.column), key("outcome", it.outcome);
  key("deviations", it.deviations), key("error", it.error), key("result", it.result);
}
void fields(SuiteResult& it, auto key) {
  key("verdict", it.verdict), key("name", it.name), key("cases", it.cases), key("provenance", it.provenance);
}
void fields(Change& it, auto key) {
  key("what", it.what), key("before", it.before), key("after", it.after), key("trend", it.trend);
}
void fields(Comparison& it, auto key) {
  key("verdict", it.verdict), key("verdict_before", it.verdict_before), key("name", it.name);
  key("changes", it.changes), key("setup", it.setup);
}
// clang-format on

template <class T, template <class...> class Template>
inline constexpr bool is_a = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool is_a<Template<Arguments...>, Template> = true;

struct AnyKey {
  void operator()(const char* /*name*/, auto& /*field*/) const {}
};

template <class T>
concept HasFields = requires(T& value) { fields(value, AnyKey{}); };

template <class T>
concept HasSchema = requires { T::schema; };

}  // namespace sraudit::detail
