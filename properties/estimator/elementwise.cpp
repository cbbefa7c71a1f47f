#include <sraudit/properties/estimator/elementwise.hpp>

#include <fmt/format.h>
#include <cmath>
#include <sraudit/properties/arithmetic/cases.hpp>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/estimator/mean_search.hpp>
#include <sraudit/properties/findings/consequence.hpp>
#include <sraudit/properties/findings/findings.hpp>
#include <sraudit/properties/findings/summary.hpp>
#include <sraudit/properties/run/budgets.hpp>

namespace sraudit {
namespace {

constexpr std::size_t case_count = 4096;

/// NaN for a code that has no value.
long double value_of(const Format& format, Code code) {
  const Decoded decoded = format.decode(code);
  if (decoded.kind != Class::finite) return decoded.kind == Class::infinite ? HUGE_VALL : NAN;
  const Dyadic parts = format.dyadic(decoded.rank);
  return std::ldexp(static_cast<long double>(parts.significand), parts.exponent) * (decoded.negative ? -1 : 1);
}

/// A case, and how its results become errors of the magnitude in gaps.
struct Aim {
  Probe probe;
  Rank rank = 0;
  double position = 0;
  long double down = 0;
  /// It has the case's sign.
  long double gap = 0;
};

class MeanAudit {
 public:
  explicit MeanAudit(Prober& prober) : prober_(prober) {}

  void run() {
    choose_cases();
    if (std::ranges::none_of(aims_, &Aim::position)) {
      status_.unresolved = "there is nothing to round";
      return;
    }
    if (!cases_.options.at) leave_out_ends();
    const std::uint64_t calls =
        std::min(prober_.remaining(), prober_.budget / 17 * 16) / std::max<std::uint64_t>(case_count, prober_.fixed);
    if (calls < 512) throw OutOfBudget{};
    MeanSearch search(target(calls));
    const double log_alpha = card_.alarms.spend();
    while (search.wants_more(log_alpha)) {
      const std::vector<Code> results = draw();
      const auto lost = std::ranges::find_if_not(errors_, [](double error) { return std::isfinite(error); });
      if (lost != errors_.end()) return blame_lost(aims_[lost - errors_.begin()], results[lost - errors_.begin()]);
      search.add(errors_);
    }
    judge(search, log_alpha);
  }

 private:
  bool is_judged(const Probe& probe) const { return cases_.of(probe).in_range(); }

  void aim_at(const Probe& probe) {
    if (!is_judged(probe)) return;
    const Rank rank = cases_.read(probe.down).rank;
    const long double gap = std::ldexp(cases_.of(probe).negative ? -1.0L : 1.0L, to_.dyadic(rank).exponent);
    aims_.push_back({probe, rank, position_of(probe), value_of(results_, probe.down), gap});
  }

  /// Landmarks, and cases at random of which each region has an equal share.
  void choose_cases() {
    Random& random = prober_.random;
    std::vector<Probe> landmarks = cases_.landmarks(case_count / 4, random);
    random.shuffle(landmarks);
    landmarks.resize(std::min(landmarks.size(), case_count / 4));
    for (const Probe& probe : landmarks) aim_at(probe);
    std::vector<std::vector<std::size_t>> regions;
    for (const Region region : {Region::normal, Region::normal, Region::subnormal, Region::near_zero}) {
      if (auto groups = cases_.inexact(region); !groups.empty()) regions.push_back(std::move(groups));
    }
    for (std::size_t turn = 0; !regions.empty() && !cases_.options.at && aims_.size() < case_count; ++turn) {
      const std::vector<std::size_t>& groups = regions[turn % regions.size()];
      const std::size_t group = groups[random.below(groups.size())];
      aim_at(cases_.probe(group, random.below(cases_.groups[group].size)));
    }
    fill_call();
  }

  void fill_call() {
    for (std::size_t i = 0; !aims_.empty() && aims_.size() < case_count; ++i) aims_.push_back(aims_[i]);
    prober_.random.shuffle(aims_);
    numbers_.clear();
    for (const Aim& aim : aims_) numbers_.push_back(aim.probe.x);
  }

  std::vector<Code> draw() {
    std::vector<Code> results = prober_.evaluate(numbers_);
    for (std::size_t i = 0; i < aims_.size(); ++i) {
      const Aim& aim = aims_[i];
      const Code y = results[i];
      const bool is_neighbor = y == aim.probe.down || y == aim.probe.up;
      const double gaps = is_neighbor ? static_cast<double>(y != aim.probe.down)
                                      : static_cast<double>((value_of(results_, y) - aim.down) / aim.gap);
      errors_[i] = gaps - aim.position;
    }
    return results;
  }

  /// Noise that is wider than a gap is clipped near the ends of the range, whatever the kernel does.
  void leave_out_ends() {
    std::vector<double> sizes;
    for (int call = 0; call < 4; ++call) {
      draw();
      for (std::size_t i = 0; i < aims_.size(); ++i) {
        if (std::isfinite(errors_[i]) && aims_[i].rank > 0) sizes.push_back(std::abs(errors_[i]));
      }
    }
    if (sizes.empty()) return;
    const auto usual = sizes.begin() + std::ssize(sizes) * 99 / 100;
    std::ranges::nth_element(sizes, usual);
    if (*usual <= 1) return;
    const auto margin = static_cast<Rank>(std::min(std::ceil(2 * *usual), static_cast<double>(to_.largest_rank()) / 4));
    const auto is_near_end = [&](const Aim& aim) {
      return aim.rank + margin >= to_.largest_rank() || (!to_.is_signed() && aim.rank < margin);
    };
    if (std::ranges::all_of(aims_, is_near_end) || std::erase_if(aims_, is_near_end) == 0) return;
    card_.covered.untested +=
        fmt::format("; results within {} gaps of the ends of the range, which clip its noise", margin);
    fill_call();
  }

  Partition partition_by(auto name_of_aim) const {
    std::map<std::string, std::uint32_t> parts;
    std::vector<std::string> names;
    Partition partition;
    for (const Aim& aim : aims_) {
      const auto [entry, is_new] = parts.emplace(name_of_aim(aim), parts.size());
      if (is_new) names.push_back(entry->first);
      partition.part_of.push_back(entry->second);
    }
    partition.name = [names = std::move(names)](std::uint32_t part) { return names[part]; };
    return partition;
  }

  MeanSearch::Target target(std::uint64_t calls) const {
    const bool is_given = cases_.options.budget.has_value();
    MeanSearch::Target target{
        .gain = std::vector<double>(aims_.size(), 1),
        .allowance = std::vector(aims_.size(), to_double(cases_.reference.mean_tolerance.slack())),
        .known_error = 1,
        .calls = is_given ? calls : std::max<std::uint64_t>(calls / 4, 512),
        .most_calls = calls};
    const auto group = [&](const Aim& aim) -> const Group& { return cases_.of(aim.probe); };
    target.partitions = {
        partition_by([](const Aim& aim) { return aim.gap < 0 ? "for negative values" : "for positive values"; }),
        partition_by([&](const Aim& aim) { return fmt::format("in the region '{}'", name_of(group(aim).region)); }),
        partition_by([&](const Aim& aim) { return fmt::format("in the binade of 2^{}", group(aim).exponent); }),
        partition_by([](const Aim& aim) {
          if (aim.position == 0) return std::string("for representable values");
          const auto eighth = static_cast<int>(8 * aim.position);
          return fmt::format("from {}/8 to {}/8 of the way across a gap", eighth, eighth + 1);
        }),
        partition_by([&](const Aim& aim) { return "at " + name_input(cases_, aim.probe); })};
    return target;
  }

  void blame_lost(const Aim& aim, Code y) {
    Finding finding = finding_on(
        cases_, std::isnan(value_of(results_, y)) ? Cause("nan-in-range") : Cause("infinity-in-range"),
        fmt::format("not finite: {} gives {}", name_input(cases_, aim.probe), name_result(cases_, y)), aim.probe);
    card_.add(CheckId::mean_bias, std::move(finding));
  }

  void blame(const MeanSearch& search, const MeanSearch::Projection& bias) {
    const bool is_uneven = bias.weights == MeanSearch::Projection::Weights::own;
    const MeanSearch::Size size = search.size_over(bias.elements);
    const Probe& worst = aims_[size.worst].probe;
    const std::string amount =
        is_uneven ? fmt::format("{:.3g} of a gap in root mean square, and differs from input to input", size.bias)
                  : fmt::format("{:+.3g} of a gap (between {:+.3g} and {:+.3g}), {} zero{}{}", bias.mean,
                                bias.interval.low, bias.interval.high, bias.mean < 0 ? "toward" : "away from",
                                bias.where.empty() ? "" : ", ", bias.where);
    const bool has_varied = search.has_varied();
    Finding finding = finding_on(cases_, has_varied ? Cause("biased-mean") : Cause("deterministic"),
                                 amount + (has_varied ? "" : ": every call gives the same results"), worst);
    finding.expected = fmt::format("{} should have the mean error 0", name_input(cases_, worst));
    finding.observed = fmt::format("{:+.3g} of a gap over {} draws", search.mean_error(size.worst), search.calls());
    finding.matters = outgrowing_text(is_uneven ? size.bias : bias.mean, size.noise);
    Extent extent;
    for (const std::uint32_t i : bias.elements) {
      const Group& in = cases_.of(aims_[i].probe);
      extent.add(in.region, in.negative, in.exponent);
    }
    extent.cover(finding);
    card_.add(CheckId::mean_bias, std::move(finding));
  }

  void judge(const MeanSearch& search, double log_alpha) {
    const MeanSearch::Projection overall = search.overall(log_alpha);
    const double noise = search.size_over(overall.elements).noise;
    const double bound = std::max(-overall.interval.low, overall.interval.high);
    card_.coverage =
        fmt::format("sampled: {} inputs, {} times each", count_text(case_count), count_text(search.calls()));
    card_.facts.push_back(
        {"variance", fmt::format("{:.3g} gaps squared, over the inputs that were run", noise * noise), noise * noise});
    card_.facts.push_back(
        {"assumes", fmt::format("no error, however rare, is larger than {:.3g} gaps", search.reach())});
    card_.cover({CheckId::mean_bias}, Evidence::sampled);
    if (const auto bias = search.bias(log_alpha)) return blame(search, *bias);
    if (search.is_unsettled() || bound >= 0.25) {
      status_.unresolved = bound >= 0.25 ? "its errors are too many gaps wide to bound their mean: narrow the --range"
                                         : unsettled_text("the mean");
      return;
    }
    card_.ruled_out.push_back({"the mean of all inputs that were run", bound, search.calls() * case_count});
  }

  Prober& prober_;
  CaseSet& cases_ = prober_.cases;
  Scorecard& card_ = prober_.card;
  Status& status_ = card_[CheckId::mean_bias];
  const Format& to_ = cases_.signature.to;
  const Format& results_ = cases_.signature.result_format();
  std::vector<Aim> aims_;
  std::vector<Code> numbers_;
  std::vector<double> errors_ = std::vector<double>(case_count);
};

std::unique_ptr<CaseSet> cases_of(const Signature& signature, const Options& options, const std::set<Area>& avoided) {
  if (signature.shape.op == Op::cast) return std::make_unique<CastCases>(signature, options, avoided);
  auto cases = std::make_unique<OperationCases>(signature, options, avoided);
  Random random(mix(options.seed));
  Operands at{options.at.value_or(0)};
  std::ranges::copy(options.at_operands, at.begin() + 1);
  Trials trials =
      options.at ? Trials::at(cases->operation, at) : Trials::choose(cases->operation, *cases, case_count, 0, random);
  require(!trials.all.empty(), "no operands were found within these ranges: widen them");
  cases->adopt(std::move(trials));
  return cases;
}

}  // namespace

void audit_mean(Kernel& kernel, Workspace& workspace, const Options& options, const std::set<Area>& avoided,
                const Publish& publish) {
  using enum CheckId;
  const std::unique_ptr<CaseSet> cases = cases_of(kernel.signature(), options, avoided);
  Scorecard card(options.alpha);
  card.exclude(
      {neighbors, exact_values, probability, symmetry, overflow, specials, batch, lanes, streams, accumulation},
      "only the mean is judged");
  card.covered.untested =
      "other inputs; which values occur; NaN and overflow; dependence between draws; other lengths and shapes";
  Prober prober(kernel, workspace, *cases, card);
  prober.runner.protect_inputs();
  publish(summarize(*cases, card, &prober));
  try {
    MeanAudit(prober).run();
  } catch (const OutOfBudget&) {
    card.stopped = out_of_budget_text(prober.budget);
  }
  card.cover({execution}, Evidence::probed);
  publish(summarize(*cases, card, &prober));
}

}  // namespace sraudit
