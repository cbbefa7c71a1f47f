#include <fmt/ranges.h>
#include <span>
#include <sraudit/adapters/builtin/arithmetic.hpp>
#include <sraudit/adapters/builtin/packed.hpp>
#include <sraudit/adapters/builtin/quantiser.hpp>
#include <sraudit/adapters/builtin/vendor_models.hpp>
#include <sraudit/cli/answer.hpp>
#include <sraudit/cli/commands.hpp>
#include <sraudit/oracle/block_formats.hpp>
#include <sraudit/oracle/format_names.hpp>
#include <sraudit/oracle/rule.hpp>
#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/contract/vendors.hpp>
#include <sraudit/request/values.hpp>

namespace sraudit::cli {
namespace {

int list_formats(const Output& output) {
  constexpr std::string_view row = "{:<20} {:>4} {:>9}  {:<24} {:<22} {:<4} {:<4} {}\n";
  std::string text = fmt::format(row, "name", "bits", "precision", "largest", "smallest", "inf", "nan", "also called");
  Json json = Json::array();
  for (const auto& [format, aliases] : named_formats()) {
    text += fmt::format(row, format.name, format.bits, format.precision(), format.largest().text(),
                        fmt::format("2^{}", format.quantum), format.has_infinity ? "yes" : "no",
                        format.has_nan() ? "yes" : "no", fmt::join(aliases, ", "));
    json.push_back({{"name", format.name},
                    {"aliases", aliases},
                    {"bits", format.bits},
                    {"precision", format.precision()},
                    {"largest", format.largest().fraction()},
                    {"smallest", format.magnitude(1).fraction()},
                    {"infinity", format.has_infinity},
                    {"nan", format.has_nan()},
                    {"negative_zero", format.has_negative_zero()}});
  }
  text +=
      "\nAlso:\n"
      "  binary<K>p<P><s|u><e|f>    P3109, by the formulas of interim report v4.0: binary8p3se\n"
      "  int<K>, uint<K>            integers of 2 to 64 bits\n"
      "  fixed:bits=K,frac=F[,signed=no|symmetric]\n"
      "  float:e=E,m=M[,bias=B][,specials=ieee|fn|fnuz|none][,signed=no]\n";
  text += "\nBlock formats, for audit --to:\n";
  Json blocks = Json::array();
  for (const auto& block : quantiser::block_formats()) {
    text += fmt::format("  {:<26} {} {} elements share a scale in {}{}{}\n", block.name, block.size, block.element,
                        block.scale, block.has_tensor_scale ? ", beside a tensor scale" : "",
                        block.alias.empty() ? "" : fmt::format(" (also {})", block.alias));
    blocks.push_back({{"name", block.name},
                      {"size", block.size},
                      {"element", block.element},
                      {"scale", block.scale},
                      {"tensor_scale", block.has_tensor_scale}});
  }
  return answer(output, text, {{"formats", std::move(json)}, {"block_formats", std::move(blocks)}});
}

int list_kernels(const Output& output) {
  constexpr std::string_view row = "{:<28} {:<18} {:<13} {}\n";
  std::string text = fmt::format(row, "name", "--random", "caught by", "what it does");
  Json json = Json::array();
  const auto add = [&](const BuiltinInfo& info) {
    const std::string name = fmt::format("{}{}", builtin_prefix, info.name);
    std::vector<std::string_view> kinds;
    kinds.reserve(info.kinds.size());
    for (const Randomness::Kind kind : info.kinds)
      kinds.emplace_back(std::array{"bits", "seed", "hidden"}.at(static_cast<std::size_t>(kind)));
    text += fmt::format(row, name, fmt::format("{}", fmt::join(kinds, ",")),
                        info.caught_by.empty() ? "-" : info.caught_by, info.description);
    json.push_back({{"name", name},
                    {"random", kinds},
                    {"caught_by", info.caught_by.empty() ? Json() : Json(info.caught_by)},
                    {"description", info.description}});
  };
  using enum Randomness::Kind;
  for (const Rule rule : all_rules)
    add({fmt::format("{}:N", rule_name(rule)), "", "that rule, on the low N bits of the word", {bits, seed, hidden}});
  for (const auto& family :
       {builtin_kernels(), packed_builtins(), vendor_models(), arithmetic_builtins(), quantiser_builtins()})
    std::ranges::for_each(family, add);
  return answer(output, text, {{"kernels", std::move(json)}});
}

int list_vendors(const Output& output) {
  std::string text;
  Json json = Json::array();
  for (const VendorInfo& info : all_vendors()) {
    text += fmt::format("{:<14} {}\n{:<14} {}: {}\n", info.name, info.summary, "", info.grade, info.source);
    json.push_back({{"name", info.name}, {"covers", info.summary}, {"grade", info.grade}, {"source", info.source}});
  }
  return answer(output, text + "\nDeclare one with --expect NAME. builtin:NAME is a model of it.\n",
                {{"vendors", std::move(json)}});
}

int list_terms(const Output& output, std::span<const Term> terms, const char* kind, const char* key) {
  const std::size_t width = std::ranges::max(terms, {}, [](const Term& term) { return term.id.size(); }).id.size();
  std::string text;
  Json json = Json::array();
  for (const Term& term : terms) {
    text += fmt::format("{:<{}}  {}\n", term.id, width, term.meaning);
    json.push_back({{"id", term.id}, {key, term.meaning}});
  }
  return answer(output, text, {{kind, std::move(json)}});
}

int list_checks(const Output& output) {
  std::vector terms(all_checks.begin(), all_checks.end());
  terms.insert(terms.end(), optimizer_checks.begin(), optimizer_checks.end());
  return list_terms(output, terms, "checks", "holds_when");
}
int list_causes(const Output& output) { return list_terms(output, all_causes, "causes", "meaning"); }

int run_list(const Arguments& arguments, const Output& output) {
  return std::array{list_formats, list_kernels, list_vendors, list_checks, list_causes}.at(
      *word_among(arguments, "WHAT", {"formats", "kernels", "vendors", "checks", "causes"}))(output);
}

}  // namespace

Command list_command() {
  // clang-format off
  return {{"list", "The formats, built-in kernels, vendor contracts, checks or causes", {
      {"WHAT", "", "formats, kernels, vendors, checks or causes", Option::Use::required}},
     "  sraudit list formats"}, run_list};
  // clang-format on
}

}  // namespace sraudit::cli
