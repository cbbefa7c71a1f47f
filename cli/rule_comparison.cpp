#include <sraudit/cli/rule_comparison.hpp>

#include <fmt/format.h>
#include <algorithm>
#include <sraudit/properties/contract/wording.hpp>

namespace sraudit::cli {
namespace {

using enum Series::Mark;

/// More steps than 2^this cannot be told apart, so a figure then shows only the start of the gap.
constexpr int most_drawn_bits = 4;

std::string bits_text(std::optional<int> bits) { return bits ? std::to_string(*bits) : "over 64"; }

std::string with_minus_sign(std::string text) { return text.starts_with('-') ? text.replace(0, 1, "−") : text; }

}  // namespace

RuleComparison::RuleComparison(Format to, std::optional<Format> from, Neighbors gap, FiniteRule chosen,
                               Rational tolerance)
    : to_(std::move(to)),
      from_(std::move(from)),
      gap_(std::move(gap)),
      bits_(chosen.bits),
      tolerance_(std::move(tolerance)),
      inputs_(from_ ? inputs_in(gap_, *from_) : real_inputs) {
  for (const Rule rule : all_rules) {
    if (rule <= Rule::odd || rule == chosen.rule) rows_.push_back(row_of(rule));
  }
}

Rational RuleComparison::worst_of(FiniteRule rule) const {
  return from_ ? worst_bias(rule, gap_, *from_) : worst_bias(rule, real_inputs);
}

RuleComparison::Row RuleComparison::row_of(Rule rule) const {
  Row row{rule, inputs_ ? std::optional(mean_bias({rule, bits_}, *inputs_)) : std::nullopt, worst_of({rule, bits_})};
  const auto meets = [&](const Rational& error) { return error == 0 || error.abs() < tolerance_; };
  for (int bits = 1; bits <= most_random_bits && (!row.bits_for_worst || (inputs_ && !row.bits_for_mean)); ++bits) {
    const Rational worst = worst_of({rule, bits});
    // No real input errs by a whole step: that is only the least upper bound.
    const bool is_unreached = !from_ && worst == tolerance_ && worst == Rational::power_of_two(-bits);
    if (!row.bits_for_worst && (meets(worst) || is_unreached)) row.bits_for_worst = bits;
    if (!row.bits_for_mean && inputs_ && meets(mean_bias({rule, bits}, *inputs_))) row.bits_for_mean = bits;
  }
  return row;
}

std::string RuleComparison::heading() const {
  return fmt::format("{} to {}, {} random bit{}", from_ ? from_->name : "Real numbers", to_.name, bits_,
                     bits_ == 1 ? "" : "s");
}

std::string RuleComparison::advice() const {
  const std::string goal = tolerance_ == 0 ? "To make every probability in this gap exact"
                                           : fmt::format("To keep the error of every input in this gap below {} of it",
                                                         share_text(tolerance_));
  const std::optional<int> truncating = rows_[0].bits_for_worst;
  const std::optional<int> nearest = rows_[2].bits_for_worst;
  const std::string_view elsewhere = from_ ? " A gap with more inputs, as nearer to zero, may need more." : "";
  if (truncating == nearest)
    return fmt::format("{}, each of the four rules needs {} random bits.{}", goal, bits_text(nearest), elsewhere);
  return fmt::format("{}, fastest needs {} random bits, and fast, even and odd need {}.{}", goal, bits_text(truncating),
                     bits_text(nearest), elsewhere);
}

std::vector<std::vector<std::string>> RuleComparison::table() const {
  std::vector<std::vector<std::string>> table{
      {"rule", "P3109 draft", "mean bias", "worst error", "bits for the mean", "bits for every input"}};
  const auto add = [&](std::string name, std::string_view p3109, const Row& row) {
    table.push_back({std::move(name), std::string(p3109), row.mean ? signed_share_text(*row.mean) : "none",
                     share_text(row.worst), row.mean ? bits_text(row.bits_for_mean) : "none",
                     bits_text(row.bits_for_worst)});
  };
  for (const Row& row : rows_) add(std::string(rule_name(row.rule)), p3109_name(row.rule), row);
  // Its result is the mean result of `even`.
  add(fmt::format("nearest, {} more bit{}", bits_, bits_ == 1 ? "" : "s"), "", rows_[2]);
  return table;
}

std::string RuleComparison::text() const {
  std::string text = fmt::format("{}, from {} to {}\n\n", heading(), gap_.a.text(), gap_.b.text());
  for (const auto& row : table())
    text += fmt::format("  {:<22} {:<12} {:<20} {:<20} {:<18} {}\n", row[0], row[1], row[2], row[3], row[4], row[5]);
  return text + "\n  " + advice() + "\n";
}

Figure RuleComparison::staircase(const Row& row) const {
  const FiniteRule rule{row.rule, bits_};
  const int shown_bits = std::min(bits_, most_drawn_bits);
  const Rational extent = Rational::power_of_two(shown_bits - bits_);
  const bool is_zoomed = shown_bits < bits_;
  const auto place = [&](const Rational& v) { return (is_zoomed ? v.scaled(bits_) : v).to_double(); };
  Series real{"real inputs", steps};
  for (int half_steps = 0; half_steps <= 2 << shown_bits; ++half_steps) {
    const Rational v = Rational::dyadic(half_steps, -bits_ - 1);
    real.x.push_back(place(v));
    real.y.push_back(place(rule.probability(std::min(v + Rational::power_of_two(-bits_ - 2), extent))));
  }
  Figure figure{.title = fmt::format("{}: {}", rule_name(row.rule),
                                     row.mean ? "mean bias " + with_minus_sign(signed_share_text(*row.mean))
                                              : "worst error " + share_text(row.worst)),
                .caption = is_zoomed ? fmt::format("The first {} of the gap's 2^{} steps. The others repeat them.",
                                                   1 << shown_bits, bits_)
                                     : "",
                .x_label = is_zoomed ? "input, in steps" : "input, in gaps",
                .y_label = is_zoomed ? "mean result, in steps" : "mean result, in gaps"};
  const int dropped = inputs_ ? inputs_->dropped.value_or(1000) : 1000;
  if (dropped - bits_ + shown_bits <= 7) {
    Series& own = figure.series.emplace_back(Series{from_->name + " inputs", points});
    for (Rational v = 0; v < extent; v = v + Rational::power_of_two(-dropped))
      own.x.push_back(place(v)), own.y.push_back(place(rule.probability(v)));
  }
  figure.series.insert(figure.series.end(), {real, {"y = x", dashed, {0, place(extent)}, {0, place(extent)}}});
  return figure;
}

Figure RuleComparison::against_bits(bool of_mean) const {
  const int last = std::min(std::max({bits_, rows_[0].bits_for_worst.value_or(16), 6}) + 1, most_random_bits);
  Figure figure{.title = of_mean ? "Mean bias" : "Worst error",
                .caption = "A curve ends where its error is 0. Rules that agree share one.",
                .x_label = "random bits, N",
                .y_label = "size, in gaps",
                .log_y = true};
  const auto add = [&](const std::string& name, Rule rule) {
    Series series{name, line};
    for (int bits = 1; bits <= last; ++bits) {
      series.x.push_back(bits);
      series.y.push_back((of_mean ? mean_bias({rule, bits}, *inputs_).abs() : worst_of({rule, bits})).to_double());
    }
    const auto same = std::ranges::find(figure.series, series.y, &Series::y);
    same == figure.series.end() ? figure.series.push_back(series) : void(same->name += ", " + name);
  };
  for (const Row& row : rows_) add(std::string(rule_name(row.rule)), row.rule);
  add("nearest with N more bits", Rule::even);
  for (Series& series : figure.series) series.name += std::ranges::max(series.y) == 0 ? ": always 0" : "";
  const double bound = tolerance_.to_double();
  const auto comes_near = [&](const Series& series) {
    return std::ranges::any_of(series.y, [&](double error) { return error > 0 && error < 16 * bound; });
  };
  if (std::ranges::any_of(figure.series, comes_near))
    figure.series.push_back({"tolerance", dashed, {1, static_cast<double>(last)}, {bound, bound}});
  return figure;
}

RulesPage RuleComparison::page() const {
  RulesPage page{
      .heading = heading(),
      .sentence = advice(),
      .table = table(),
      .table_note = fmt::format(
          "In the gap from {} to {}{}. The last two columns give the fewest bits that meet the tolerance. Rounding to "
          "nearest in a format with N more bits errs just as the mean result of even does, and has no variance.",
          gap_.a.text(), gap_.b.text(), inputs_ ? "" : ", which the inputs do not fill evenly, so that it has no mean"),
      .sections = {{"The mean result across a gap", {}}, {"Bias against the number of bits", {}}}};
  for (const Row& row : rows_) page.sections[0].second.push_back(staircase(row));
  if (inputs_) page.sections[1].second.push_back(against_bits(true));
  page.sections[1].second.push_back(against_bits(false));
  return page;
}

}  // namespace sraudit::cli
