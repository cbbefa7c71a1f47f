// Which elements share a scale in a real matrix, and in a last partial block. Each tile gets the inputs of one of a few
// blocks, and must come out as that block does in a row of whole ones.
#include <fmt/format.h>
#include <cmath>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/quantiser/blocks/plan.hpp>
#include <sraudit/properties/quantiser/checks/checks.hpp>
#include <sraudit/properties/tensor/tensors.hpp>

namespace sraudit::quantiser {
namespace {

/// Code for the end of a row may take a reciprocal where other code divides.
bool are_nearly_equal(const Scaling& one, const Scaling& other) {
  const auto is_near = [](Real left, Real right) { return std::abs(left - right) <= 0x1p-21L * std::abs(right); };
  return is_near(one.scale, other.scale) && is_near(one.tensor, other.tensor) &&
         std::abs(one.zero_point - other.zero_point) <= (one.scale == other.scale ? 0 : 1);
}

/// What a tile holds: the inputs of a block, with the largest at the position `top`.
struct Filling {
  std::size_t block = 0;
  std::size_t top = 0;
};

class GeometryTest {
 public:
  GeometryTest(const BlockProber& prober, bool has_strays, BlockVerdicts& verdicts)
      : prober_(prober),
        calls_(prober.calls),
        verdicts_(verdicts),
        trials_(plan_tiles(prober)),
        has_strays_(has_strays) {
    run_in_a_row();
  }

  /// Returns whether all was right.
  bool test(const Form& form) {
    std::vector<BlockTally> tallies(trials_.begin(), trials_.end());
    const std::vector<Filling> fillings = choose(form);
    const Call done = run(form, fillings, tallies);
    for (std::size_t number = 0; number < fillings.size(); ++number) {
      if (suits(form, fillings, done, number)) continue;
      add(scale_finding(form, fillings, done, number));
      return false;
    }
    for (std::size_t number = 0; number < fillings.size(); ++number)
      prober_.count_tile(tallies[fillings[number].block], done, number, form.tiling[number]);
    std::erase_if(tallies, [](const BlockTally& tally) { return tally.scales.empty(); });
    BlockVerdicts found;
    judge_elements(prober_, tallies, found);
    std::optional<Fault> fault = first_of(found);
    if (!fault || !are_news(tallies, form)) return true;
    form.locate(fault->finding, *fault->finding.witness->index);
    const bool is_strided = form.tensor.storage != Tensor::Storage::contiguous;
    const Cause cause = is_strided           ? Cause("ignores-strides")
                        : form.tensor.is_set ? Cause("depends-on-shape")
                                             : Cause("depends-on-length");
    blame_call(prober_, trials_, form.size, std::move(*fault), {cause, form.name(), fix_for(form), accept_for(form)},
               verdicts_);
    return false;
  }

 private:
  /// Learns what each block gives in a row of whole ones.
  void run_in_a_row() {
    bool is_steady = true;
    for (const BlockInputs& trial : trials_) {
      const Code inner = trial.x[prober_.inner_position(trial)];
      std::vector<BlockTally> tallies{BlockTally(trial), BlockTally(concentrated(prober_, trial, inner)),
                                      BlockTally(prober_.filled(trial, trial.largest()))};
      prober_.draw(tallies, calls_.is_large() ? 1 : 4);
      due_.push_back(tallies.front().scales.front().scaling);
      for (const BlockTally& tally : tallies) {
        is_steady = is_steady && tally.scales.size() == 1 && tally.scales.front().scaling == due_.back();
        for (const ScaleTally& under : tally.scales)
          has_misfits_ = has_misfits_ || !could_be_own(prober_, trial, under.scaling);
        has_wrong_blocks_ = has_wrong_blocks_ || tally.has_wrong_result();
      }
    }
    if (!is_steady) due_.clear();
  }

  /// Whether the wrong results are too many to be the kernel's usual ones.
  bool are_news(std::span<const BlockTally> tallies, const Form& form) const {
    std::uint64_t wrong = 0;
    for (const BlockTally& tally : tallies) {
      for (const ScaleTally& under : tally.scales) {
        for (const ElementTally& element : under.elements) wrong += element.wrong;
      }
    }
    return !has_strays_ || (!has_wrong_blocks_ && wrong >= 8 + form.size / 1024);
  }

  std::vector<Filling> choose(const Form& form) const {
    Random& random = prober_.session.random;
    std::vector<Filling> fillings;
    for (std::size_t number = 0; number < form.tiling.count(); ++number) {
      // Code that misses an element most often misses the last or the first.
      const std::size_t size = form.tiling[number].size();
      const std::array tops{size - 1, std::size_t{0}, size - 1 - random.below(std::min<std::size_t>(size, 16))};
      const std::uint64_t pick = random.below(2 * tops.size());
      fillings.push_back({random.below(trials_.size()), pick < tops.size() ? tops.at(pick) : random.below(size)});
    }
    // The first block has the tensor's largest input.
    fillings[random.below(fillings.size())].block = 0;
    return fillings;
  }

  Call run(const Form& form, std::span<const Filling> fillings, std::span<const BlockTally> tallies) const {
    Random& random = prober_.session.random;
    const Call call = calls_.prepare_exactly(form.size, form.tensor, {});
    for (std::size_t number = 0; number < fillings.size(); ++number) {
      const Tiling::Tile tile = form.tiling[number];
      const BlockTally& tally = tallies[fillings[number].block];
      const Pin ends = prober_.pin_of(tally.trial, {});
      std::vector<Code> others = tally.inputs;
      std::erase_if(others, [&](Code x) { return x == ends.x || x == ends.other; });
      if (others.empty()) others.push_back(ends.x);
      for (std::size_t i = 0; i < tile.size(); ++i) call.x().set(tile.place(i), others[random.below(others.size())]);
      ends.place(fillings[number].top, [&](std::size_t position, Code x) {
        if (position < tile.size()) call.x().set(tile.place(position), x);
      });
    }
    return calls_.draw(prober_.session, call);
  }

  bool suits(const Form& form, std::span<const Filling> fillings, const Call& done, std::size_t number) const {
    // One element has no range.
    if (calls_.scheme.has_zero_point && form.tiling[number].size() == 1) return true;
    const std::size_t block = fillings[number].block;
    const Scaling scaling = calls_.scaling(done, number, {});
    return due_.empty() ? has_misfits_ || could_be_own(prober_, trials_[block], scaling)
                        : are_nearly_equal(scaling, due_[block]);
  }

  static std::string fix_for(const Form& form) {
    if (form.tensor.storage != Tensor::Storage::contiguous)
      return "the same tensor is right when it is contiguous: index by the strides, or make a contiguous copy first";
    if (form.is_ragged()) return "whole blocks are right: check the code for a last partial one";
    return "a row of blocks is right: check how a tile's elements and its scale are found in a matrix, and --block";
  }

  std::string accept_for(const Form& form) const {
    const Tiling& tiling = form.tiling;
    if (form.is_ragged() && form.tensor.storage == Tensor::Storage::contiguous &&
        calls_.signature.shape.tensors.kind != Tensors::Kind::fixed) {
      const bool is_right = tiling[tiling.count() - 1].width < tiling.width();
      return fmt::format("--multiple-of {}", is_right ? tiling.width() : tiling.height());
    }
    return calls_.signature.shape.tensors.kind == Tensors::Kind::any ? "--shape flat" : "";
  }

  /// Whether the tile is right among tiles that are all like it.
  bool suits_among_equals(const Form& form, std::vector<Filling> fillings, std::size_t number) const {
    const Filling own = fillings[number];
    for (std::size_t other = 0; other < fillings.size(); ++other)
      fillings[other] = {own.block, std::min(own.top, form.tiling[other].size() - 1)};
    if (calls_.scheme.has_tensor_scale) fillings[(number + fillings.size() / 2) % fillings.size()].block = 0;
    const std::vector<BlockTally> tallies(trials_.begin(), trials_.end());
    return suits(form, fillings, run(form, fillings, tallies), number);
  }

  Finding scale_finding(const Form& form, const std::vector<Filling>& fillings, const Call& done,
                        std::size_t number) const {
    const auto [block, top] = fillings[number];
    const BlockInputs& trial = trials_[block];
    const Tiling::Tile tile = form.tiling[number];
    const Scaling scaling = calls_.scaling(done, number, {});
    const Source source = Source::of(done, tile.place(top));
    const char* whose = form.tiling.is_whole(tile) ? "a block" : "a last partial block";
    const auto [cause, what] =
        form.tensor.storage != Tensor::Storage::contiguous
            ? std::pair(Cause("ignores-strides"), fmt::format("{} gets the scale of other elements", whose))
        : !due_.empty() && scaling.tensor != due_[block].tensor && calls_.scheme.has_tensor_scale
            ? std::pair(Cause("wrong-amax"), std::string("the tensor scale is not that of the largest input"))
        : suits_among_equals(form, fillings, number)
            ? std::pair(Cause("misplaced-scale"),
                        fmt::format("the scale of {} belongs to another block, or depends on one", whose))
            : std::pair(Cause("wrong-amax"), fmt::format("the scale of {} is not that of its own elements", whose));
    Finding finding = finding_at(prober_, trial, trial.top, source, cause, fmt::format("in {}, {}", form.name(), what));
    finding.witness->word.reset();
    form.locate(finding, source.lane);
    finding.expected = fmt::format(
        "{} should have {}", name_block(prober_, trial),
        due_.empty() ? "a scale that suits it" : name_scaling(prober_, due_[block]) + ", as in a row of whole blocks");
    finding.observed = fmt::format("the one from {} to {}, with its largest input at {}, has {}",
                                   form.name_place(tile.first), form.name_place(tile.place(tile.size() - 1)),
                                   form.name_place(source.lane), name_scaling(prober_, scaling));
    finding.fix = fix_for(form);
    finding.accept = accept_for(form);
    return finding;
  }

  void add(Finding finding) const {
    verdicts_.add(CheckId::batch, std::move(finding));
    verdicts_.preferred.insert(CheckId::batch);
  }

  const BlockProber& prober_;
  const Calls& calls_;
  BlockVerdicts& verdicts_;
  std::vector<BlockInputs> trials_;
  bool has_strays_;
  /// Empty unless each block's scaling goes by the ends of its range alone, and not by chance or by its other inputs.
  std::vector<Scaling> due_;
  /// These blocks have such scales, or such results, even in a row.
  bool has_misfits_ = false;
  bool has_wrong_blocks_ = false;
};

/// "a last partial block", since one refusal of such a kind stands for all.
std::string kind_of(const Form& form, std::span<const Form> taken) {
  const bool takes_matrices = !taken.empty() && taken.front().tensor.is_set;
  const bool takes_ragged = std::ranges::any_of(taken, &Form::is_ragged);
  if (form.tensor.is_set && !takes_matrices) return "blocks in a matrix";
  if (form.is_ragged() && !takes_ragged) return "a last partial block";
  if (form.tensor.storage != Tensor::Storage::contiguous) return "blocks in a tensor that is not contiguous";
  return "blocks in " + form.name();
}

/// A last partial block often has code of its own. The cast is run on those in which its pin has room to move.
void test_partial_draws(const BlockProber& prober, std::span<const Form> forms, const BlockVerdicts& verdicts) {
  if (!prober.pin || verdicts.failed(CheckId::lanes) || prober.session.fixed != 0) return;
  std::vector<Tensor> tensors;
  for (const Form& form : forms) {
    if (form.is_ragged() && form.tensor.storage == Tensor::Storage::contiguous &&
        form.tiling[form.tiling.count() - 1].size() >= 4 &&
        (form.tiling.count() > 2 || !prober.calls.scheme.has_tensor_scale))
      tensors.push_back(form.tensor.is_set ? form.tensor : Tensor::of({form.size}));
  }
  test_these_tensors(prober.session, tensors, prober.pin->is_unit());
  if (!prober.pin->is_unit()) prober.session.forget();
}

}  // namespace

void test_geometry(const BlockProber& prober, bool has_strays, BlockVerdicts& verdicts) {
  const std::vector<Form> forms = plan_forms(prober);
  if (forms.empty()) return;
  GeometryTest geometry(prober, has_strays, verdicts);
  std::vector<Form> taken;
  for (const Form& form : forms) {
    try {
      // Each tile tries one place for its largest input.
      for (std::size_t tiles = 0, calls = 0; tiles < 48 && calls * form.size < 1 << 20 && calls < 32; ++calls) {
        if (!geometry.test(form)) return;
        tiles += form.tiling.count();
      }
      taken.push_back(form);
    } catch (const WouldCompile&) {
      prober.calls.forget_call();
    } catch (const KernelHang&) {
      throw;
    } catch (const KernelError&) {
      if (!form.may_be_refused) throw;
      prober.calls.forget_call();
      verdicts.refused.insert(kind_of(form, taken));
    }
  }
  if (taken.empty()) return;
  const auto ragged = std::ranges::count_if(taken, &Form::is_ragged);
  verdicts.facts.push_back(
      {"block-shapes",
       fmt::format("scales and elements were judged in {} shape{} of call, up to {}; {} a last partial block",
                   taken.size(), taken.size() == 1 ? "" : "s", std::ranges::max(taken, {}, &Form::size).name(),
                   ragged == 0 ? "none had" : fmt::format("{} had", ragged))});
  test_partial_draws(prober, taken, verdicts);
}

}  // namespace sraudit::quantiser
