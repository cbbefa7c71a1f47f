#include <sraudit/properties/estimator.hpp>

#include <fmt/ranges.h>
#include <cmath>
#include <deque>
#include <numeric>
#include <sraudit/properties/cases/random.hpp>
#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/estimator/scales.hpp>
#include <sraudit/properties/estimator/tensor_mean.hpp>
#include <sraudit/properties/findings/consequence.hpp>
#include <sraudit/properties/findings/provenance.hpp>

namespace sraudit {
namespace {

constexpr std::uint64_t most_elements = std::uint64_t{1} << 24;
/// Fewer could confirm no bias at all.
constexpr std::uint64_t least_calls = 384;

/// Runs the user's code on the inputs as they were given, where an error ends the audit.
std::vector<Estimate> as_given(std::string_view who, auto call) try {
  return call();
} catch (const KernelError& error) {
  throw InputError(fmt::format("{} {}", who, error.what()));
}

class UnbiasedAudit {
 public:
  UnbiasedAudit(Estimator& estimator, const UnbiasedOptions& options) : estimator_(estimator), options_(options) {}

  Result run() {
    start();
    sample();
    judge_mean();
    describe_scales(estimator_, seeds_, usual_noise(), result_);
    result_.checks = {mean_, streams_};
    result_.settle();
    result_.provenance = estimator_.provenance;
    result_.provenance["seed"] = fmt::format("{:#x}", options_.seed);
    add_audit_provenance(result_, {.alpha = options_.alpha});
    return std::move(result_);
  }

 private:
  std::vector<Estimate> draw(std::uint32_t seed) {
    std::vector<Estimate> results = as_given("the function", [&] { return estimator_.draw({}, seed); });
    require(means_.empty() || results.size() == means_.size(), "the function returns a varying number of results");
    return results;
  }

  MeanSearch::Target plan() const {
    const std::uint64_t cost = call_size_ + 4096;
    const std::uint64_t usual = std::uint64_t{1} << (options_.effort == Effort::quick ? 23 : 26);
    const std::uint64_t calls = options_.budget ? *options_.budget / cost : std::max(usual / cost, least_calls);
    require(calls >= least_calls, fmt::format("--budget must be at least {} for these inputs", least_calls * cost));
    return {.known_error = options_.largest_error,
            .calls = calls,
            .most_calls = options_.budget ? calls : calls * (options_.effort == Effort::quick ? 4 : 16)};
  }

  void start() {
    std::vector<Estimate> due = as_given("the reference", [&] { return estimator_.reference({}); });
    const std::uint32_t seed = seeds_();
    const std::vector<Estimate> first = draw(seed);
    require(!due.empty() && first.size() == due.size(),
            fmt::format("the function returns {} tensors, and the reference {}", first.size(), due.size()));
    std::uint64_t results = 0;
    std::vector<std::string> shapes;
    for (const Estimate& one : due) {
      results += one.values.size();
      shapes.push_back(fmt::format("{} of the shape {}", one.name, one.shape));
      require(!one.values.empty(), "the reference returns an empty tensor");
      require(std::ranges::all_of(one.values, [](double value) { return std::abs(value) < 0x1p400; }),
              "the reference gives NaN or infinity on these inputs: leave out the elements that cause it");
    }
    require(results <= most_elements, "the results have more than 2^24 elements: audit a part of the data");
    for (const Estimator::Input& input : estimator_.inputs) call_size_ += input.size;
    call_size_ = std::max(call_size_, results);
    for (std::size_t k = 0; k < due.size(); ++k)
      means_.emplace_back(std::move(due[k]), first[k], options_.tolerance, plan());
    log_alpha_ = std::log(options_.alpha / static_cast<double>(means_.size()));
    if (estimator_.random != "hidden") judge_repeats(first, draw(seed));

    result_.kernel = estimator_.name;
    result_.operation = "estimator";
    result_.from = estimator_.inputs.empty() ? first.front().dtype : estimator_.inputs.front().dtype;
    result_.to = first.front().dtype;
    result_.random = estimator_.random;
    result_.contract = fmt::format("a mean that is the reference, to {} of it", estimate_text(means_[0].tolerance()));
    result_.covered.tensors = fmt::format("{}, on the inputs as they were given", fmt::join(shapes, " and "));
  }

  void judge_repeats(const std::vector<Estimate>& first, const std::vector<Estimate>& again) {
    streams_ = {streams_.id, Verdict::pass, Evidence::probed, fmt::format("one {} repeats", estimator_.random)};
    for (std::size_t k = 0; k < means_.size() && streams_.findings.empty(); ++k) {
      if (!means_[k].differ(first[k], again[k])) continue;
      streams_ = {streams_.id, Verdict::fail, Evidence::probed};
      streams_.findings.push_back(
          {.cause = Cause("unrepeatable"),
           .message = fmt::format("one {0} gives other results each time, so the {0} is ignored by some of the draws",
                                  estimator_.random),
           .fix = "take every draw from the " + estimator_.random,
           .matters = "a run cannot be repeated, and its replicas drift apart"});
    }
  }

  bool has_varied() const {
    return std::ranges::any_of(means_, [](const TensorMean& one) { return one.search.has_varied(); });
  }

  /// Inputs that are far smaller than a fixed grid give zero nearly always, and are still rounded without bias.
  void look_for_rare_outcomes() {
    const std::vector<Variation> spreads = variation_nearby(estimator_, seeds_);
    for (std::size_t k = 0; k < std::min(spreads.size(), means_.size()); ++k) {
      if (spreads[k].largest > 0) means_[k].search.allow_for(spreads[k].largest, spreads[k].coherence);
    }
  }

  void sample() {
    const MeanSearch::Target planned = plan();
    const MeanSearch& lead = means_.front().search;
    // A result that is nearly always the same gets longer to show that it is not.
    const auto may_yet_vary = [&] {
      return lead.calls() < std::min(4 * planned.calls, planned.most_calls) && !has_varied();
    };
    const auto wants_more = [&](const TensorMean& one) { return one.search.wants_more(log_alpha_); };
    while (std::ranges::any_of(means_, wants_more) || may_yet_vary()) {
      const std::uint32_t seed = seeds_();
      const std::vector<Estimate> results = draw(seed);
      result_.evaluations += call_size_;
      for (std::size_t k = 0; k < means_.size(); ++k) {
        if (auto finding = means_[k].add(results[k], seed)) return mean_.findings.push_back(std::move(*finding));
      }
      if (lead.is_pilot_done() && !has_varied()) look_for_rare_outcomes();
    }
  }

  void blame_chance(Finding& finding, const TensorMean& mean) const {
    const std::vector<double>& due = mean.reference().values;
    std::size_t zeros = 0;
    while (zeros < due.size() && mean.search.mean_error(zeros) == -due[zeros]) ++zeros;
    const bool is_zero = zeros == due.size();
    finding.cause = is_zero ? Cause("returns-zero") : Cause("deterministic");
    finding.message += is_zero                         ? ": the result is all zero in every call"
                       : estimator_.random == "hidden" ? ": every call gives the same result"
                                                       : fmt::format(
                                                             ": the {0} is ignored, as every {0} gives the same "
                                                             "result",
                                                             estimator_.random);
    finding.fix = is_zero ? "scale the inputs before they are rounded" : "let the draws reach the rounding";
  }

  void judge(const TensorMean& mean) {
    const MeanSearch& search = mean.search;
    const std::string& name = mean.reference().name;
    const MeanSearch::Projection overall = search.overall(log_alpha_);
    const double noise = search.size_over(overall.elements).noise;
    const double unit = mean.magnitude() > 0 ? mean.magnitude() : 1;
    const double bound = std::max(-overall.interval.low, overall.interval.high);
    result_.facts.push_back(
        {"variance",
         fmt::format(
             "{:.3g} for an element of {}{}", noise * noise, name,
             mean.magnitude() > 0 ? fmt::format(": the noise is {:.3g}% of the reference", 100 * noise / unit) : ""),
         noise * noise});
    if (const auto bias = search.bias(log_alpha_)) {
      Finding& finding = mean_.findings.emplace_back(mean.finding_of(*bias));
      if (!search.has_varied()) blame_chance(finding, mean);
    } else if (mean.magnitude() > 0 && bound >= 1) {
      mean_.summary = name +
                      " varies too rarely, or too widely beside its reference, for its mean to be bounded: raise "
                      "--budget, or give inputs with a larger reference";
    } else if (search.is_unsettled()) {
      mean_.summary = name + " looks biased, but the calls ran out before that was settled: raise --budget";
    } else if (search.rests_on_rare_calls(log_alpha_)) {
      mean_.summary = name +
                      " is biased, unless calls too rare to be seen move many of its elements at once: raise --budget, "
                      "or give inputs without outliers";
    } else if (result_.matters.empty()) {
      bounds_.push_back(mean.magnitude() > 0 ? fmt::format("{:.2g}% of {}", 100 * bound, name)
                                             : fmt::format("{:.2g} in {}", bound, name));
      result_.matters = lasting_text(bound * unit, noise);
    }
    assumed_.push_back(fmt::format("{:.3g} in {}", search.reach(), name));
  }

  Noise usual_noise() const {
    Noise noise;
    double energy = 0;
    for (const TensorMean& mean : means_) {
      for (std::size_t i = 0; mean.search.calls() > 1 && i < mean.reference().values.size(); ++i) {
        const double square = mean.reference().values[i] * mean.reference().values[i];
        energy += square, noise.all += mean.search.variance(i), noise.gain += mean.search.variance(i) * square;
      }
    }
    return energy > 0 ? Noise{noise.all / energy, noise.gain / energy / energy} : Noise{};
  }

  void judge_mean() {
    result_.coverage = fmt::format("sampled: {} calls", count_text(means_.back().search.calls()));
    if (mean_.findings.empty()) {
      for (const TensorMean& mean : means_) judge(mean);
      result_.facts.push_back(
          {"assumes", fmt::format("no error, however rare, is larger than {}", fmt::join(assumed_, " or "))});
    }
    mean_.verdict = !mean_.findings.empty() ? Verdict::fail
                    : mean_.summary.empty() ? Verdict::pass
                                            : Verdict::inconclusive;
    if (mean_.verdict != Verdict::inconclusive) mean_.summary.clear();
    if (mean_.verdict == Verdict::pass)
      result_.covered.tensors = fmt::format("an overall bias of {} is ruled out, for {}", fmt::join(bounds_, " and "),
                                            result_.covered.tensors);
    result_.covered.untested = "other inputs; a bias of single elements that is small beside their noise";
    if (!has_varied() && mean_.verdict == Verdict::pass)
      result_.notes.emplace_back("Every call gave the same result, so nothing was left to chance on these inputs.");
  }

  Estimator& estimator_;
  const UnbiasedOptions& options_;
  Random random_{options_.seed};
  // Any library takes a seed of 31 bits.
  std::function<std::uint32_t()> seeds_ = [seeds = Seeds(random_, 31)]() mutable {
    return static_cast<std::uint32_t>(seeds.next());
  };
  std::deque<TensorMean> means_;
  std::uint64_t call_size_ = 0;
  double log_alpha_ = 0;
  std::vector<std::string> bounds_;
  std::vector<std::string> assumed_;
  Check mean_{"mean-bias", Verdict::inconclusive, Evidence::sampled};
  Check streams_{"streams", Verdict::not_applicable, Evidence::probed, "the function takes no seed"};
  Result result_;
};

}  // namespace

Result audit_unbiased(Estimator& estimator, const UnbiasedOptions& options) {
  require_alpha(options.alpha);
  require(options.effort <= Effort::standard, "a mean is sampled: use --effort quick or standard, or a --budget");
  require(options.tolerance.value_or(0) >= 0 && options.tolerance.value_or(0) < 1,
          "--tolerance is a share of the reference, from 0 to below 1, such as 0.001");
  require(options.largest_error >= 0 && std::isfinite(options.largest_error), "largest_error is a finite magnitude");
  return UnbiasedAudit(estimator, options).run();
}

}  // namespace sraudit
