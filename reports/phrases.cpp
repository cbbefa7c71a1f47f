#include <sraudit/reports/phrases.hpp>

#include <fmt/ranges.h>
#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstdlib>
#include <sraudit/reports/covered.hpp>
#include <utility>

namespace sraudit::detail {
namespace {

void add_regions(std::vector<Labelled>& lines, const Result& result) {
  std::string label = "Behaviour";
  for (std::size_t i = 0; i < result.regions.size(); ++i) {
    const RegionReport& region = result.regions[i];
    if (region.behaves_as.empty()) continue;
    std::string where = region.region;
    while (i + 1 < result.regions.size() && result.regions[i + 1].behaves_as == region.behaves_as)
      where += ", " + result.regions[++i].region;
    std::string text = fmt::format("{}: {}", where, region.behaves_as);
    if (region.identified && region.identified->rule == "ideal")
      text += fmt::format(", using {} bits", region.identified->bits);
    if (!region.layout.empty()) text += ", taken from " + region.layout;
    lines.push_back({std::exchange(label, ""), text});
  }
}

void add_bias(std::vector<Labelled>& lines, const Bias& bias) {
  std::vector<std::string> parts;
  if (bias.mean) parts.push_back("mean " + quantity_text(*bias.mean, bias.mean_interval));
  if (bias.worst) parts.push_back("worst " + quantity_text(*bias.worst, bias.worst_interval));
  // A result of 0.1.0 tells it only by having both exact figures and a spread.
  if (bias.derived || (!bias.estimated && bias.spread)) {
    lines.push_back({"Bias", fmt::format("not measured: that rule would give {}, in gaps, in the normal range",
                                         fmt::join(parts, ", "))});
  } else if (!parts.empty()) {
    lines.push_back({"Bias", fmt::format("{}, in gaps, in the normal range{}", fmt::join(parts, ", "),
                                         bias.estimated ? " (estimated)" : "")});
  }
  if (const auto& spread = bias.spread) {
    lines.push_back(
        {"",
         fmt::format("measured in {} calls of {} draws: mean {:.2g}, standard deviation {:.2g}, from {:.2g} to {:.2g}",
                     spread->calls, spread->draws_each, spread->mean, spread->standard_deviation, spread->range[0],
                     spread->range[1])});
  }
}

std::vector<Labelled> with_text(std::vector<Labelled> lines) {
  std::erase_if(lines, [](const Labelled& line) { return line.text.empty(); });
  return lines;
}

std::string sentence(std::string text) {
  // Only a plain word takes a capital: x and -x do not.
  if (text.size() > 1 && std::isalpha(static_cast<unsigned char>(text[1])) != 0)
    text[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(text[0])));
  return text.ends_with('.') || text.ends_with('?') ? text : text + ".";
}

/// "x = 1.5 (0x3fc0), word 0x3".
std::string witness_text(const Witness& witness) {
  std::vector<std::string> parts;
  if (!witness.code.empty()) parts.push_back(fmt::format("x = {} ({})", witness.value, witness.code));
  if (!witness.operands.empty())
    parts.push_back(fmt::format("with the operand{} {}", witness.operands.size() == 1 ? "" : "s",
                                fmt::join(witness.operands, " and ")));
  const auto add = [&](std::string_view name, const auto& value) {
    if (value) parts.push_back(fmt::format("{} {}", name, *value));
  };
  add("word", witness.word), add("seed", witness.seed), add("offset", witness.offset);
  if (witness.shape.empty()) {
    add("index", witness.index), add("in a call of", witness.length), add("line", witness.line);
  } else {
    parts.push_back(fmt::format("element {} of the shape {}{}", witness.indices, witness.shape,
                                witness.strides.empty() ? "" : fmt::format(" with the strides {}", witness.strides)));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::size_t place_of(const std::string& name, std::vector<std::string>& names,
                     std::map<std::string, std::size_t>& places) {
  const auto [entry, is_new] = places.emplace(name, names.size());
  if (is_new) names.push_back(name);
  return entry->second;
}

}  // namespace

std::string capitals(std::string_view name) {
  std::string text(name);
  std::ranges::transform(text, text.begin(), [](unsigned char letter) { return std::toupper(letter); });
  return text;
}

std::string grouped(std::uint64_t count) { return fmt::format("{}", fmt::group_digits(count)); }

std::string one_line(std::string text) {
  std::ranges::replace_if(text, [](unsigned char letter) { return std::iscntrl(letter) != 0; }, ' ');
  return text;
}

std::string plain_lines(std::string text) {
  std::ranges::replace_if(text, [](unsigned char letter) { return letter != '\n' && std::iscntrl(letter) != 0; }, ' ');
  return text;
}

std::string formats_text(const Result& result) {
  return fmt::format("{}{} -> {}", result.operation == "cast" ? "" : result.operation + ", ", result.from, result.to);
}

std::string randomness_text(const Result& result) {
  const std::string& random = result.random;
  if (random == "bits:1") return "1 random bit";
  if (random.starts_with("bits:")) return random.substr(5) + " random bits";
  return random == "hidden" ? "hidden generator" : "seeded";
}

std::string signature_text(const Result& result) {
  return formats_text(result) + ", " + randomness_text(result) + (result.range.empty() ? "" : ", for " + result.range);
}

std::string statement(const Check& check, const Finding& finding) {
  // That check's message starts with a bare amount.
  return sentence((check.id == "mean-bias" ? "the mean error is " : "") + finding.message);
}

std::string headline(const Result& result) {
  for (const Check& check : result.checks) {
    if (check.verdict == Verdict::fail && !check.findings.empty()) return statement(check, check.findings.front());
  }
  if (result.verdict == Verdict::pass) {
    return fmt::format(
        "No check found a departure from {}{}.{}", result.contract, result.range.empty() ? "" : ", for " + result.range,
        result.ruled_out.empty() ? "" : " It was sampled, so an error smaller than those ruled out may remain.");
  }
  const auto open = std::ranges::find(result.checks, result.verdict, &Check::verdict);
  if (open == result.checks.end()) return "No check has a verdict.";
  return sentence(fmt::format("{} {}{}{}", result.verdict == Verdict::fail ? "the kernel fails" : "no verdict on",
                              open->id, open->summary.empty() ? "" : ": ", open->summary));
}

std::vector<std::string> tally(const Result& result) {
  std::vector<std::string> parts;
  for (const auto& [verdict, word] : {std::pair(Verdict::fail, "failed"),
                                      {Verdict::inconclusive, "inconclusive"},
                                      {Verdict::pass, "passed"},
                                      {Verdict::not_applicable, "not applicable"}}) {
    if (const auto count = std::ranges::count(result.checks, verdict, &Check::verdict))
      parts.push_back(fmt::format("{} {}", count, word));
  }
  return parts;
}

std::string quantity_text(const Quantity& quantity, const std::optional<Bounds>& interval) {
  if (const auto* exact = std::get_if<std::string>(&quantity)) {
    // Nobody can read the size of a long fraction. JSON has it exactly.
    constexpr std::size_t longest = 12;
    const std::size_t slash = exact->find('/');
    if (exact->size() <= longest || slash == std::string::npos) return *exact;
    return fmt::format("about {:.4g}",
                       std::strtold(exact->c_str(), nullptr) / std::strtold(exact->c_str() + slash + 1, nullptr));
  }
  const std::string value = fmt::format("{:.3g}", std::get<double>(quantity));
  return interval ? fmt::format("{} ({:.3g} to {:.3g})", value, (*interval)[0], (*interval)[1]) : value;
}

std::vector<Labelled> behaviour_lines(const Result& result) {
  std::vector<Labelled> lines{{"Contract", result.contract}, {"Matters", result.matters}};
  std::ranges::move(covered_lines(result), std::back_inserter(lines));
  add_regions(lines, result);
  add_bias(lines, result.bias);
  lines.push_back({"Matches", fmt::format("{}", fmt::join(result.matches, "; "))});
  std::string_view last;
  for (const Fact& fact : result.facts)
    lines.push_back({std::exchange(last, fact.id) == fact.id ? "" : fact.id, fact.text});
  return with_text(std::move(lines));
}

std::vector<Labelled> finding_lines(const Finding& finding, bool with_witness) {
  const std::string witness = with_witness && finding.witness ? witness_text(*finding.witness) : "";
  return with_text({{"expected", finding.expected},
                    {"observed", finding.observed},
                    {"matters", finding.matters},
                    {"where", finding.extent},
                    {"cause", finding.cause},
                    {"witness", finding.expected.find(witness) == std::string::npos ? witness : ""},
                    {"to fix", finding.fix},
                    {"to accept", finding.accept, Labelled::Kind::options},
                    {"replay", finding.replay, Labelled::Kind::command}});
}

std::vector<Labelled> closing_lines(const Result& result) {
  std::vector<Labelled> lines;
  lines.reserve(result.ruled_out.size() + result.notes.size() + 1);
  for (const RuledOut& bound : result.ruled_out) {
    lines.push_back(
        {lines.empty() ? "Ruled out" : "",
         fmt::format("an error of {:.2g} (2^{:.1f}) on {}, from {} draws{}", bound.bias, std::log2(bound.bias),
                     bound.where, bound.draws, bound.where.starts_with("the ") ? "" : " each")});
  }
  for (const std::string& note : result.notes) lines.push_back({"Note", note});
  lines.push_back({"Evaluations", grouped(result.evaluations)});
  return lines;
}

std::vector<Labelled> provenance_lines(const std::map<std::string, std::string>& provenance) {
  std::vector<Labelled> lines;
  lines.reserve(provenance.size());
  for (const auto& [key, value] : provenance)
    lines.push_back({key, value, key == "command" ? Labelled::Kind::command : Labelled::Kind::prose});
  std::ranges::stable_partition(
      lines, [](const Labelled& line) { return line.label == "command" || line.label.starts_with("user."); });
  return with_text(std::move(lines));
}

SuiteCase case_of(const Result& result) {
  using enum SuiteCase::Outcome;
  return {.name = fmt::format("{} ({})", result.kernel, signature_text(result)),
          .kernel = result.kernel,
          .column = formats_text(result),
          .outcome = result.verdict == Verdict::pass   ? pass
                     : result.verdict == Verdict::fail ? fail
                                                       : inconclusive,
          .result = result};
}

std::vector<std::string> ids_with(const Result& result, Verdict verdict) {
  std::vector<std::string> ids;
  for (const Check& check : result.checks) {
    if (check.verdict == verdict) ids.push_back(check.id);
  }
  return ids;
}

std::string tally(const SuiteResult& suite) {
  using enum SuiteCase::Outcome;
  std::vector<std::string> parts;
  for (const auto& [outcome, words] : {std::pair(fail, "failed"),
                                       {error, "could not run"},
                                       {stale, "no longer deviating"},
                                       {inconclusive, "inconclusive"},
                                       {deviates, "deviating as known"},
                                       {pass, "passed"}}) {
    if (const auto count = std::ranges::count(suite.cases, outcome, &SuiteCase::outcome))
      parts.push_back(fmt::format("{} {}", count, words));
  }
  return fmt::format("{} case{}{}{}", suite.cases.size(), suite.cases.size() == 1 ? "" : "s", parts.empty() ? "" : ": ",
                     fmt::join(parts, ", "));
}

const Deviation* deviation_of(const SuiteCase& one, std::string_view check) {
  const auto found = std::ranges::find(one.deviations, check, &Deviation::check);
  return found == one.deviations.end() ? nullptr : &*found;
}

std::string reason_of(const SuiteCase& one) {
  using enum SuiteCase::Outcome;
  if (one.outcome == error || !one.result) return one.error;
  if (one.outcome == pass) return {};
  std::vector<std::string> parts;
  for (const Deviation& known : one.deviations) {
    if (one.outcome == deviates) parts.push_back(fmt::format("{}: {}", known.check, known.reason));
    if (one.outcome == stale && !known.occurred)
      parts.push_back(known.check + " no longer fails: remove that deviation");
  }
  if (!parts.empty()) return fmt::format("{}", fmt::join(parts, "; "));
  // What the suite knows of is not the reason.
  Result news{.verdict = one.outcome == fail ? Verdict::fail : Verdict::inconclusive};
  std::ranges::copy_if(one.result->checks, std::back_inserter(news.checks),
                       [&](const Check& check) { return deviation_of(one, check.id) == nullptr; });
  return headline(ids_with(news, news.verdict).empty() ? *one.result : news);
}

Matrix::Matrix(const SuiteResult& suite) {
  std::map<std::string, std::size_t> rows;
  std::map<std::string, std::size_t> places;
  for (std::size_t i = 0; i < suite.cases.size(); ++i) {
    const SuiteCase& one = suite.cases[i];
    cases[{place_of(one.kernel, kernels, rows), place_of(one.column, columns, places)}].push_back(i);
  }
}

std::vector<std::vector<std::string>> Matrix::table(const SuiteResult& suite, Words name, Words outcome) const {
  std::vector rows(kernels.size() + 1, std::vector<std::string>(columns.size() + 1));
  std::ranges::transform(columns, rows.front().begin() + 1, name);
  for (std::size_t row = 0; row < kernels.size(); ++row) rows[row + 1].front() = name(kernels[row]);
  for (const auto& [at, places] : cases) {
    std::string& cell = rows[at.first + 1][at.second + 1];
    for (const std::size_t i : places) cell += (cell.empty() ? "" : ", ") + outcome(name_of(suite.cases[i].outcome));
  }
  return rows;
}

}  // namespace sraudit::detail
