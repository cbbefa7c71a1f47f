// The draws of a last partial block, which often has code of its own. They are compared with those of the whole block
// before it, and with each other.
#include <fmt/format.h>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/quantiser/blocks/matrix.hpp>
#include <sraudit/properties/quantiser/checks/checks.hpp>

namespace sraudit::quantiser {
namespace {

/// The partial tiles along one edge of a call, each with the whole one before it. All hold the pin at their start.
class Edge {
 public:
  Edge(const BlockProber& prober, const Form& form) : prober_(&prober), form_(&form) {
    const Tiling& tiling = form.tiling;
    const bool is_right = tiling[tiling.count() - 1].width < tiling.width();
    const std::size_t step = is_right ? 1 : tiling.across();
    // The first tile is left to a tensor's largest input.
    for (std::size_t number = step + 1; number < tiling.count(); ++number) {
      const Tiling::Tile tile = tiling[number];
      const Tiling::Tile before = tiling[number - step];
      if (tiling.is_whole(tile) || !tiling.is_whole(before) || (is_right && tile.height < tiling.height())) continue;
      const std::size_t pins = prober.pin->other ? 2 : 1;
      for (std::size_t i = pins; i < tile.size(); ++i) places_.push_back(tile.place(i));
      distance_ = tile.first - before.first;
      in_tile_ = tile.size() - std::min(pins, tile.size());
    }
  }

  std::size_t size() const { return places_.size(); }

  enum Comparison { fairness, with_whole, with_next };

  /// On fresh draws.
  stats::PairCounts table(Comparison comparison) const {
    const auto [partial, whole] = draw();
    if (comparison == fairness) return stats::two_samples(partial.ups(), partial.size(), whole.ups(), whole.size());
    return comparison == with_whole ? pair_up(partial, whole, 0) : pair_up_within(partial, in_tile_, 0);
  }

  Finding finding(Comparison comparison) const {
    const std::array messages{"a last partial block is not fair",
                              "a last partial block shares randomness with the block before it",
                              "last partial blocks share randomness with each other"};
    const stats::PairCounts counts = table(comparison);
    Finding made = BlockMatrix(*prober_, 0)
                       .finding(2, fmt::format("in {}, {}", form_->name(), messages.at(comparison)),
                                comparison == fairness
                                    ? fmt::format("{} of its {} results went up, and {} of as many in the block before",
                                                  count_text(counts.both), count_text(counts.first),
                                                  count_text(counts.second - counts.both))
                                    : describe_table(counts),
                                comparison == fairness ? Cause("unfair-position") : Cause("shared-draws"));
    form_->locate(made, places_.back());
    return made;
  }

 private:
  std::array<Outcomes, 2> draw() const {
    const Pin& pin = *prober_->pin;
    const Code x = middling_input(*prober_);
    const Real upper = prober_->targets.of(real_of(prober_->from(), x), pin.scaling).last;
    std::map<Code, bool> is_upper;
    const auto went_up = [&](Code y) {
      const auto [known, is_new] = is_upper.try_emplace(y);
      if (is_new) known->second = prober_->targets.read(y, pin.scaling) == upper;
      return known->second;
    };
    const std::size_t most = std::clamp<std::size_t>(prober_->session.scaled(1 << 21) / form_->size, 2, 256);
    const std::size_t calls = std::min((std::size_t{1} << 14) / size() + 1, most);
    std::array outcomes{Outcomes(calls * size()), Outcomes(calls * size())};
    for (std::size_t made = 0; made < calls; ++made) {
      const Call call = prober_->calls.prepare_exactly(form_->size, form_->tensor, {});
      for (std::size_t i = 0; i < call.size; ++i) call.x().set(i, x);
      pin_tiles(pin, form_->tiling, call.x(), 1);
      const Call done = prober_->calls.draw(prober_->session, call);
      for (std::size_t i = 0; i < size(); ++i) {
        if (went_up(done.y().get(places_[i]))) outcomes[0].set(made * size() + i);
        if (went_up(done.y().get(places_[i] - distance_))) outcomes[1].set(made * size() + i);
      }
    }
    return outcomes;
  }

  const BlockProber* prober_;
  const Form* form_;
  std::vector<std::size_t> places_;
  /// From the whole tile to the partial one, and how many of the places each of those has.
  std::size_t distance_ = 0;
  std::size_t in_tile_ = 0;
};

}  // namespace

void test_partial_draws(const BlockProber& prober, std::span<const Form> forms, BlockVerdicts& verdicts) {
  const Independence& known = prober.session.independence();
  if (!prober.pin || verdicts.failed(CheckId::lanes) || prober.session.card[CheckId::lanes].failed() ||
      !known.holds_between_calls() || known.period != 0 || known.is_one_in_call)
    return;
  settle(prober, verdicts, CheckId::lanes, [&] {
    std::vector<Suspect> suspects;
    for (const Form& form : forms) {
      if (!form.is_ragged() || form.tensor.storage != Tensor::Storage::contiguous) continue;
      const Edge edge(prober, form);
      for (const Edge::Comparison comparison : {Edge::fairness, Edge::with_whole, Edge::with_next}) {
        // Draws that are near each other may be declared to be dependent.
        if (edge.size() == 0 || (comparison != Edge::fairness && known.stride > prober.calls.block / 2)) break;
        const double score = stats::surprise(edge.table(comparison)) / static_cast<double>(known.stride);
        if (score < suspicious_score) continue;
        suspects.push_back({score, [=](bool) { return stats::log_p_dependent(edge.table(comparison)); },
                            [=] { return edge.finding(comparison); }});
      }
    }
    return suspects;
  });
}

}  // namespace sraudit::quantiser
