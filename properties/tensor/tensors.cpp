#include <sraudit/properties/tensor/tensors.hpp>

#include <fmt/ranges.h>
#include <sraudit/properties/run/budgets.hpp>
#include <sraudit/properties/run/lengths.hpp>
#include <sraudit/properties/tensor/plan.hpp>
#include <sraudit/properties/tensor/results.hpp>
#include <sraudit/properties/tensor/suspects.hpp>
#include <utility>

namespace sraudit {
namespace {

/// From this size on, a kernel that makes its own draws is run on one input alone.
constexpr std::size_t large_tensor = std::size_t{1} << 23;

/// "matrices of up to 4096 x 4096", and what else they were.
std::string describe_tensors(std::span<const Tensor> run) {
  if (run.empty()) return {};
  const Tensor& largest = *std::ranges::max_element(run, {}, &Tensor::size);
  if (run.size() == 1) return largest.name();
  const auto [least, most] = std::ranges::minmax_element(run, {}, &Tensor::rank);
  std::set<std::string_view> storages;
  for (const Tensor& tensor : run) {
    if (tensor.storage != Tensor::Storage::contiguous) storages.insert(name_of(tensor.storage));
  }
  return fmt::format(
      "{} tensors of {} axes, the largest of {}{}{}", run.size(),
      least->rank == most->rank ? std::to_string(most->rank) : fmt::format("{} to {}", least->rank, most->rank),
      extents_text(largest.extents()), storages.empty() ? "" : "; some ", fmt::join(storages, ", "));
}

/// A kind of tensor if all of it were refused, and otherwise each.
std::vector<std::string> describe_refusals(std::span<const Tensor> refused, std::span<const Tensor> run) {
  std::vector<std::string> names;
  for (const Tensor& tensor : refused) {
    const auto is_alike = [&](const Tensor& other) {
      return other.storage == tensor.storage &&
             (tensor.storage != Tensor::Storage::contiguous || other.rank == tensor.rank);
    };
    const std::string name = std::ranges::any_of(run, is_alike) ? tensor.name()
                             : tensor.storage != Tensor::Storage::contiguous
                                 ? fmt::format("{} tensors", name_of(tensor.storage))
                                 : fmt::format("tensors of {} axes", tensor.rank);
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return names;
}

/// One that is left to chance. Then two near the end of a gap, where few random bits show, and one of each other sign
/// and region.
std::vector<Probe> filling_inputs(const CaseSet& cases) {
  std::vector inputs{cases.near(*cases.home, middle_position), cases.near(*cases.home, 0x1.fp-9),
                     cases.near(*cases.home, 0x1.fp-5)};
  std::set seen{std::pair(cases.groups[*cases.home].region, cases.groups[*cases.home].negative)};
  if (const auto mirror = cases.mirror(inputs.front());
      mirror && seen.emplace(cases.of(*mirror).region, cases.of(*mirror).negative).second)
    inputs.push_back(*mirror);
  for (const std::size_t group : cases.inexact(Region::subnormal)) {
    if (seen.emplace(Region::subnormal, cases.groups[group].negative).second)
      inputs.push_back(cases.near(group, middle_position));
  }
  return inputs;
}

class TensorTest {
 public:
  TensorTest(Prober& prober, bool judges_results) : prober_(prober) {
    if (judges_results && !batch_.failed()) results_.emplace(prober);
    const Independence& known = prober.independence();
    if (prober.signature.randomness.has_words() || !prober.cases.home || !lanes_.applicable || lanes_.failed()) return;
    // Calls that may all have the same draws would bear out any luck.
    if (!known.holds_between_calls() && known.calls != Independence::Calls::cycle) return;
    for (const Probe& input : filling_inputs(prober.cases))
      flat_.push_back({.probe = input, .wanted = prober.scaled(flat_.empty() ? 1 << 20 : 1 << 18, 1 << 15)});
    draw(prober, flat_);
    if (flat_.front().ups % flat_.front().draws == 0) flat_.clear();
  }

  void run(const std::vector<PlannedTensor>& plan) {
    std::vector<Tensor> run;
    std::vector<Tensor> refused;
    for (const PlannedTensor& planned : plan) {
      if (planned.tensor.size() > prober_.remaining() / (planned.is_first ? 2 : 8)) continue;
      try {
        const bool goes_on = test(planned);
        run.push_back(planned.tensor);
        if (!goes_on) break;
      } catch (const KernelError& error) {
        if (!is_refusal(planned, error)) throw;
        prober_.runner.forget_call();
        if (planned.is_first) return note_refused({"tensors of several axes"});
        refused.push_back(planned.tensor);
      }
    }
    if (prober_.card.covered.tensors.empty()) prober_.card.covered.tensors = describe_tensors(run);
    note_refused(describe_refusals(refused, run));
  }

 private:
  /// Code for flat arrays may flatten what it is given. Any other result of the wrong shape is a fault.
  static bool is_refusal(const PlannedTensor& planned, const KernelError& error) {
    const bool is_misshapen = dynamic_cast<const MisshapenResult*>(&error) != nullptr;
    return planned.may_be_refused && dynamic_cast<const KernelHang*>(&error) == nullptr &&
           (!is_misshapen || planned.is_first || planned.tensor.rank != 2);
  }

  void note_refused(std::vector<std::string> names) {
    std::string& refused = prober_.card.covered.refused;
    if (!refused.empty()) names.push_back(refused);
    refused = fmt::format("{}", fmt::join(names, ", "));
  }

  /// Returns false after a finding.
  bool test(const PlannedTensor& planned) {
    const Tensor& tensor = planned.tensor;
    const bool has_draws = !flat_.empty() && tensor.rank > 0;
    const bool mixes = results_ && (tensor.size() < large_tensor || !has_draws || planned.is_first);
    if (mixes && add(CheckId::batch, results_->test(tensor))) return false;
    if (!has_draws) return true;

    const std::size_t wanted = planned.is_first ? 64 : prober_.scaled(1 << 18, 1 << 14) / tensor.size();
    const std::uint64_t affordable = std::min<std::uint64_t>(prober_.remaining() / 32, 1 << 25) / tensor.size();
    const std::size_t calls =
        std::clamp<std::size_t>(std::min(wanted, affordable), tensor.size() < 1 << 16 ? 2 : 1, 64);
    const TensorSample sample(prober_, tensor, flat_.front().probe, calls);
    if (sample.stray && results_ && !mixes && add(CheckId::batch, results_->test(tensor))) return false;
    const Independence& known = prober_.independence();
    // A declared distance is one in memory.
    if (batch_.failed() || (tensor.storage != Tensor::Storage::contiguous && (known.stride > 1 || known.period != 0)))
      return true;

    std::vector<Suspect> suspects = search_tensor_pairs(prober_, flat_.front().probe, sample);
    const auto add_unfair = [&](const Cell& flat, const TensorSample& seen) {
      if (!prober_.population())
        std::ranges::move(search_tensor_fairness(prober_, flat, seen), std::back_inserter(suspects));
    };
    add_unfair(flat_.front(), sample);
    for (const Cell& flat : std::span(flat_).subspan(1)) {
      const std::size_t count =
          std::clamp<std::size_t>(prober_.scaled(1 << 16, 1 << 14) / tensor.size(), 1, planned.is_first ? 31 : 8);
      if (suspects.empty() && (planned.is_first || tensor.size() < 1 << 15))
        add_unfair(flat, TensorSample(prober_, tensor, flat.probe, count));
    }
    if (known.holds_between_calls() && known.period == 0 && known.stride == 1 &&
        !prober_.card[CheckId::streams].failed()) {
      std::ranges::move(search_repeated_tensor(prober_, flat_.front().probe, sample), std::back_inserter(suspects));
      // A run of outcomes must fit into a row.
      if (suspects.empty() && tensor.rows() > 1 && tensor.columns() > 128 && !std::exchange(has_compared_calls_, true))
        suspects = search_between_tensors(prober_, flat_.front().probe, tensor);
    }
    const Suspect* confirmed = first_confirmed(prober_, suspects, false);
    if (confirmed == nullptr) return true;
    Finding finding = confirmed->finding();
    const bool is_of_calls =
        Cause("calls-share-draws").is(finding.cause) || Cause("seeds-share-draws").is(finding.cause);
    const CheckId id = is_of_calls                                   ? CheckId::streams
                       : Cause("depends-on-shape").is(finding.cause) ? CheckId::batch
                                                                     : CheckId::lanes;
    return !add(id, std::move(finding));
  }

  bool add(CheckId id, std::optional<Finding> finding) {
    if (finding && prober_.signature.shape.tensors.kind == Tensors::Kind::any) finding->accept = "--shape flat";
    return prober_.card.add(id, std::move(finding));
  }

  Prober& prober_;
  Status& batch_ = prober_.card[CheckId::batch];
  Status& lanes_ = prober_.card[CheckId::lanes];
  std::optional<TensorResults> results_;
  /// The draws of flat calls on the inputs that tensors are filled with. Empty where draws cannot be compared.
  std::vector<Cell> flat_;
  bool has_compared_calls_ = false;
};

/// Where flat calls were laid into the rows of a tensor, what they showed of `lanes` has a plainer name in the tensor.
/// That is not so of near neighbors, nor of calls that share draws.
void run_past_flat_finding(Prober& prober, const std::function<void()>& test) {
  Status& lanes = prober.card[CheckId::lanes];
  const Independence found = prober.independence();
  const Contract& contract = prober.options.contract;
  if (prober.signature.shape.tensors.kind == Tensors::Kind::any || lanes.findings.empty() || contract.period ||
      !found.holds_between_calls())
    return test();
  std::vector<Finding> flat = std::exchange(lanes.findings, {});
  prober.rely_on({.stride = contract.dependent_within + 1});
  const auto restore = [&] {
    const bool is_near = found.stride > 1 && found.stride <= 64;
    if (lanes.findings.empty() || (is_near && Cause("shared-draws").is(lanes.findings.front().cause)))
      lanes.findings = std::move(flat);
    prober.rely_on(found);
  };
  try {
    test();
  } catch (...) {
    restore();
    throw;
  }
  restore();
}

void run_plan(Prober& prober, const std::vector<PlannedTensor>& plan, bool judges_results) {
  if (plan.empty()) return;
  // A default budget has room to confirm a lead in the largest, and keeps only what was spent.
  const std::uint64_t before = prober.remaining();
  const Tensor largest = std::ranges::max(plan, {}, [](const PlannedTensor& one) { return one.tensor.size(); }).tensor;
  if (!prober.options.budget) prober.budget += 64 * largest.size() + prober.scaled(standard_budget);
  run_past_flat_finding(prober, [&] { TensorTest(prober, judges_results).run(plan); });
  if (!prober.options.budget) prober.budget = prober.evaluations() + before;
  prober.workspace.free_long_arrays();
}

}  // namespace

void test_tensors(Prober& prober, bool judges_results) {
  if (prober.signature.shape.tensors.kind == Tensors::Kind::flat || prober.cases.scope.empty()) return;
  settle_longest(prober);
  run_plan(prober, plan_tensors(prober), judges_results);
}

void test_these_tensors(Prober& prober, std::span<const Tensor> tensors, bool judges_results) {
  std::vector<PlannedTensor> plan;
  for (const Tensor& tensor : tensors) plan.push_back({tensor, false, true});
  run_plan(prober, plan, judges_results);
}

}  // namespace sraudit
