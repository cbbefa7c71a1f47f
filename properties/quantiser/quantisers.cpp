#include <sraudit/properties/quantiser/quantisers.hpp>

#include <fmt/format.h>
#include <cmath>
#include <numeric>
#include <sraudit/oracle/input_error.hpp>
#include <sraudit/properties/cast/cast_stages.hpp>
#include <sraudit/properties/checks/judge.hpp>
#include <sraudit/properties/dependence/dependence.hpp>
#include <sraudit/properties/dependence/offsets.hpp>
#include <sraudit/properties/quantiser/blocks/plan.hpp>
#include <sraudit/properties/quantiser/checks/checks.hpp>
#include <sraudit/properties/quantiser/contract.hpp>
#include <sraudit/properties/quantiser/result.hpp>
#include <sraudit/properties/run/budgets.hpp>
#include <sraudit/properties/run/simd.hpp>
#include <sraudit/properties/tensor/tensors.hpp>

namespace sraudit {
namespace {

using namespace quantiser;
using enum CheckId;

class WholeBlocks final : public Kernel {
 public:
  WholeBlocks(Kernel& kernel, std::optional<std::uint64_t> multiple_of)
      : Kernel(kernel.name(), kernel.signature()),
        kernel_(kernel),
        granule_(signature().shape.op == Op::block ? Scheme::of(signature()).granule() : 1) {
    const Shape& shape = signature().shape;
    const bool takes_partial_blocks =
        multiple_of && shape.tensors.kind < Tensors::Kind::matrix && shape.results.size() < 3;
    if (takes_partial_blocks) granule_ = std::lcm(std::gcd(granule_, *multiple_of), shape.lanes);
  }

  void run(const Call& call) override {
    if (call.tensor.is_set) return kernel_.run(call);
    Call whole = call;
    whole.size = (call.size + granule_ - 1) / granule_ * granule_;
    const auto end = static_cast<std::ptrdiff_t>(call.size);
    simd::fill(call.x().from(end), whole.size - call.size, call.x().get(0));
    if (call.words.width != 0) simd::fill(call.words.from(end), whole.size - call.size, 0);
    kernel_.run(whole);
  }

 private:
  Kernel& kernel_;
  std::size_t granule_;
};

/// The audit of one output. Under its pin the kernel is a cast, and is audited as one; the rest is in the block
/// verdicts.
class OutputAudit {
 public:
  OutputAudit(const Calls& calls, const Options& options, const std::optional<Pin>& pin, Publish publish)
      : calls_(calls),
        pin_(pin),
        targets_(calls.signature, calls.scheme, options.contract),
        cast_(calls, targets_, pin, memory_),
        session_(cast_, memory_, cast_options(calls, pin, options), cast_.areas_outside()),
        prober_{session_, calls, targets_, pin_},
        publish_(std::move(publish)),
        is_block_(!calls.scheme.is_given()),
        at_(session_.options.at) {
    calls.workspace.progress().threads = session_.threads;
    calls.workspace.progress().planned = calls.workspace.evaluations() + memory_.progress().planned;
    exclude({accumulation}, "a quantiser is no step of a sum");
    // The probes of blocks take about as many of them, however long each is.
    if (!options.budget && calls.block > 64) session_.budget += 8192 * calls.block;
    if (cast_.makes_room()) session_.hidden_after = calls.block - 1;
    if (at_ && !is_block_) return;
    for (const CheckId id : {neighbors, exact_values, probability, overflow, batch, lanes}) verdicts_.statuses[id];
    if (is_block_) verdicts_.statuses[specials];
  }

  void publish() const { publish_(quantiser_result(prober_, verdicts_)); }

  void run() {
    try {
      run_all();
    } catch (const OutOfBudget&) {
      session_.card.stopped = out_of_budget_text(session_.budget);
    } catch (const ScaleMoved&) {
      session_.card.stopped = "not judged, because a block's scale changed with inputs other than its largest";
    }
    if (!session_.card[execution].covered) session_.card.cover({execution}, Evidence::probed);
    publish();
  }

 private:
  void cover(std::initializer_list<CheckId> ids, Evidence evidence) {
    for (const CheckId id : ids) verdicts_.statuses[id].covered = evidence;
  }

  void exclude(std::initializer_list<CheckId> ids, const std::string& why) { session_.card.exclude(ids, why); }

  void run_all() {
    if (at_) return run_one_input();
    if (!test_arrays(prober_, verdicts_) || !survey()) return stop();
    publish();
    if (is_block_) test_block_draws(prober_, verdicts_);
    if (calls_.output == 0 && calls_.scheme.second != Second::none && !verdicts_.failed(lanes))
      test_outputs(prober_, verdicts_);
    publish();
    if (pin_ && pin_->is_unit()) {
      run_cast(session_, [&] { publish(); });
    } else {
      run_without_unit_pin();
    }
    const bool are_calls_apart = session_.independence().calls != Independence::Calls::sharing;
    const bool has_found_more = session_.card[lanes].failed() || session_.population();
    if (has_found_more && !session_.is_independent() && are_calls_apart && session_.can_bound() &&
        half_ != Options::Half::draws) {
      // The first test took all draws for independent.
      verdicts_.statuses[probability] = {.covered = Evidence::sampled};
      test_probabilities(prober_, tallies_, verdicts_);
    }
    const auto is_quiet = [&] {
      return !session_.card[lanes].failed() && !verdicts_.failed(lanes) && !session_.card[batch].failed();
    };
    // With supplied draws, the other half has the real generator and the odd calls.
    const bool is_counted = half_ == Options::Half::counts;
    if (are_calls_apart && is_quiet() && !is_counted) test_draws_elsewhere(prober_, verdicts_);
    if (are_calls_apart && is_quiet() && is_block_ && session_.card.covered.longest_call != 0 &&
        !calls_.signature.randomness.has_words() && pin_)
      test_reuse_in_binades();
    cover({lanes}, Evidence::sampled);
    if (!is_counted && !verdicts_.failed(batch)) test_odd_calls();
    // These come last, because a kernel is likeliest to fail to run on them.
    if (is_block_) run_specials();
  }

  bool has_strays() const { return judged(session_, neighbors).failed() || judged(session_, exact_values).failed(); }

  void test_odd_calls() {
    // What the cast has seen go wrong in a tensor may be a scale, which the blocks can name.
    const Status& seen = session_.card[batch];
    const auto is_of_tensor = [](const Finding& finding) { return finding.witness && !finding.witness->shape.empty(); };
    if (is_block_ && !seen.fails_with_another && std::ranges::all_of(seen.findings, is_of_tensor))
      publish(), test_geometry(prober_, has_wrong_blocks_ || has_strays(), verdicts_);
    if (!has_wrong_blocks_ && !verdicts_.failed(batch) && !seen.failed()) test_longest_call(prober_, verdicts_);
  }

  /// The cast has only the binades under its pin. So it is made anew, with stripes of all others, for the index alone.
  void test_reuse_in_binades() {
    const std::uint64_t granule = calls_.scheme.granule();
    const std::uint64_t length =
        std::min(session_.card.covered.longest_call / 2, session_.remaining() / 8) / granule * granule;
    PinnedCast spread(calls_, targets_, pin_, memory_);
    spread.spread_over_binades();
    Options own = session_.options;
    own.alpha = std::exp(session_.card.alarms.spend());
    own.seed = session_.random.next();
    CastSession session(spread, memory_, own, spread.areas_outside());
    session.budget = session_.budget, session.hidden_after = session_.hidden_after,
    session.known_period = session_.known_period;
    session.rely_on(session_.independence());
    auto finding = length == 0 ? std::nullopt : find_reuse_in_call(session, length);
    if (!finding) return;
    const int exponent = spread.exponent_at(*finding->witness->index + 64,
                                            session.true_length(session.fitting(length)) + spread.widening().spare);
    finding->message = fmt::format("in blocks whose inputs are multiplied by 2^{}, {}", exponent, finding->message);
    finding->accept.clear();
    verdicts_.add(lanes, std::move(*finding));
  }

  void stop() {
    session_.card.stopped = fmt::format("not judged, because results cannot be matched to their inputs until {} passes",
                                        verdicts_.preferred.contains(neighbors) ? "neighbors" : "batch");
    if (calls_.signature.randomness.has_words()) exclude({streams}, "the caller supplies the randomness");
  }

  /// Returns false when the results or the scales are not in the order of the inputs, or never belong together.
  bool survey() {
    const std::size_t repeats = std::max<std::uint64_t>(session_.scaled(1024, 256) / calls_.block, 2);
    std::vector<BlockTally>& tallies = tallies_ = plan_wide(prober_);
    const auto add = [&](std::vector<BlockTally> more, std::size_t times) {
      prober_.draw(more, times);
      std::ranges::move(more, std::back_inserter(tallies));
    };
    prober_.draw(tallies, at_ ? 64 * repeats : repeats);
    if (!judge_order(prober_, tallies, verdicts_)) return false;
    const std::size_t binade = tallies.size();
    const bool has_zero_point = calls_.scheme.has_zero_point;
    bool has_misfit = false;
    if (is_block_) {
      if (!at_ && !has_zero_point) add(plan_binade(prober_), 2);
      if (!judge_scales(prober_, tallies, verdicts_)) return false;
      has_misfit = verdicts_.failed(neighbors) || verdicts_.failed(exact_values) || verdicts_.failed(overflow);
    }
    const bool has_wrong_scales = verdicts_.failed(neighbors);
    if (!has_wrong_scales && !judge_convention(prober_, tallies, verdicts_)) return false;
    if (is_block_) {
      if (has_zero_point) {
        judge_clipped_ends(prober_, tallies, verdicts_);
      } else {
        judge_scale_rule(prober_, tallies, std::span(tallies).subspan(binade), verdicts_);
      }
      judge_losses(prober_, tallies, verdicts_);
      if (!at_ && !has_zero_point) describe_range(prober_, tallies, verdicts_);
    }
    if (half_ != Options::Half::draws) test_probabilities(prober_, tallies, verdicts_);
    const std::size_t integers = tallies.size();
    if (!at_) add(plan_integers(prober_), session_.scaled(std::uint64_t{1} << 22) / calls_.block + 1);
    judge_integers(prober_, std::span(tallies).subspan(integers), verdicts_);
    if (!has_wrong_scales) judge_elements(prober_, tallies, verdicts_);
    cover({neighbors, exact_values, overflow}, Evidence::probed);
    has_wrong_blocks_ = has_misfit || std::ranges::any_of(tallies, &BlockTally::has_wrong_result);
    if (!at_ && !has_wrong_blocks_) test_lengths(prober_, verdicts_);
    cover({batch}, Evidence::probed);
    if (half_ != Options::Half::draws) cover({probability}, Evidence::sampled);
    return true;
  }

  void run_specials() {
    std::vector<BlockTally> tallies = plan_specials(prober_);
    if (tallies.empty()) {
      verdicts_.statuses.erase(specials);
      return exclude({specials}, "no input is NaN or infinite");
    }
    prober_.draw(tallies, std::max<std::size_t>(256 / calls_.block, 1));
    judge_special_blocks(prober_, tallies, verdicts_);
    if (!has_wrong_blocks_ && !verdicts_.failed(neighbors) && !verdicts_.failed(exact_values)) {
      // What goes wrong only now is the doing of the specials in other blocks.
      BlockVerdicts beside;
      std::erase_if(tallies, [&](const BlockTally& tally) { return !std::isfinite(prober_.amax_of(tally.trial)); });
      if (judge_scales(prober_, tallies, beside)) judge_elements(prober_, tallies, beside);
      for (auto& [id, status] : beside.statuses) {
        for (Finding& finding : status.findings) {
          finding.message = "beside a block with NaN or infinity, " + finding.message;
          if (!verdicts_.failed(specials)) verdicts_.add(specials, std::move(finding));
        }
      }
    }
    cover({specials}, Evidence::probed);
  }

  void run_without_unit_pin() {
    exclude({neighbors, exact_values, probability, mean_bias, overflow, specials, batch, lanes}, {});
    exclude({symmetry}, "each sign is judged by probability");
    const Options& options = session_.options;
    if (options.certify || options.effort >= Effort::sweep || !options.contract.layout.empty() ||
        options.contract.zero_sign) {
      verdicts_.statuses[probability].unresolved =
          "--certify, --layout, --zero-sign and an --effort above standard need blocks whose scales are 1, and none "
          "was "
          "found: leave them out";
    }
    if (calls_.signature.randomness.has_words()) {
      exclude({streams}, "the caller supplies the randomness");
    } else if (pin_) {
      test_independence(session_);
      test_offsets(session_);
      // Its inputs were rounded on their way, so its results are not to be judged.
      session_.forget();
    } else {
      session_.card[streams].unresolved = "calls cannot be compared, because no largest input holds the scale fixed";
    }
    if (pin_ && half_ != Options::Half::counts) test_tensors(session_, false), session_.forget();
    if (half_ == Options::Half::draws) return;
    test_gap_mean(prober_, verdicts_);
    cover({mean_bias}, Evidence::sampled);
  }

  void run_one_input() {
    const Real x = std::abs(real_of(calls_.signature.from, *at_));
    const auto [low, high] = pin_ ? pin_->ends(calls_) : std::pair<Real, Real>{};
    const bool is_held = pin_ && pin_->is_unit() && x <= std::min(high, largest_of(prober_.to())) &&
                         (prober_.to().is_signed() ? -x >= low : !is_block_);
    if (is_block_) {
      verdicts_.statuses.clear();
      if (!std::isfinite(x)) {
        run_specials();
      } else if (!session_.options.word || !is_held) {
        survey();
        if (!verdicts_.failed(batch)) verdicts_.statuses.erase(batch);
      }
    }
    if (!is_block_ || is_held) return run_cast(session_, [&] { publish(); });
    exclude({neighbors, exact_values, probability, mean_bias, symmetry, overflow, specials, batch, lanes, streams},
            "only one input was run");
  }

  const Calls& calls_;
  std::optional<Pin> pin_;
  Targets targets_;
  Workspace memory_;
  PinnedCast cast_;
  CastSession session_;
  BlockProber prober_;
  BlockVerdicts verdicts_;
  std::vector<BlockTally> tallies_;
  Publish publish_;
  bool is_block_;
  /// Some scale misfits its block, or some result its target. Clipping and lost blocks are neither.
  bool has_wrong_blocks_ = false;
  std::optional<Code> at_;
  Options::Half half_ = calls_.options.half;
};

}  // namespace

void audit_quantiser(Kernel& kernel, Workspace& workspace, const Options& options, const Publish& publish) {
  const Scheme scheme = Scheme::of(kernel.signature());
  require_auditable(kernel.signature(), options);
  const int outputs = scheme.second == Second::none ? 1 : 2;
  Options own = options;
  own.alpha /= outputs;
  if (own.budget) own.budget = std::max<std::uint64_t>(*own.budget / outputs, 1);
  std::optional<Part> first;
  Part last;
  const auto pass_on = [&](const Part& part) {
    last = first ? merge_outputs(*first, part) : part;
    last.result.provenance["alpha"] = fmt::format("{}", options.alpha);
    if (own.threads != options.threads && std::ranges::count(last.result.notes, thread_note) == 0)
      last.result.notes.emplace_back(thread_note);
    publish(last);
  };
  for (int output = 0; output < outputs;) {
    const Calls calls(kernel, workspace, own, output);
    OutputAudit(calls, own, std::nullopt, pass_on).publish();
    try {
      std::optional<Pin> pin;
      try {
        pin = find_pin(calls);
      } catch (const OutOfBudget&) {
        return;
      }
      OutputAudit(calls, own, pin, pass_on).run();
    } catch (const NotThreadSafe&) {
      own.threads = 1;
      continue;
    }
    first = last;
    ++output;
  }
}

std::unique_ptr<Kernel> in_whole_blocks(Kernel& kernel, const Options& options) {
  return std::make_unique<WholeBlocks>(kernel, options.multiple_of);
}

}  // namespace sraudit
