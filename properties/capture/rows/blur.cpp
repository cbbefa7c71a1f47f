#include <sraudit/properties/capture/rows/blur.hpp>

#include <fmt/format.h>
#include <cmath>
#include <sraudit/properties/contract/wording.hpp>

namespace sraudit {

BlurScreen::BlurScreen(const CastCases& cases) : cases_(cases), conformance_(cases.signature, cases.options.contract) {}

std::optional<Doubt> BlurScreen::screen(Row& row, const Probe& probe, const Blur& blur) {
  const bool has_one_result = !blur.y || settle_result(row, blur.y);
  const bool is_declared = cases_.declared_layout(false) != nullptr;
  // Where one neighbor prints as other values do, to leave out its rows would be to choose rows by their results.
  if (!has_one_result && !is_declared && settle_on_neighbor(row, probe, blur.y)) {
    set_aside(row);
    std::optional<Doubt> doubt = doubt_of(probe, blur.x);
    if (doubt) doubt->is_blurred = true;
    return doubt;
  }
  const std::optional<Doubt> doubt = has_one_result ? doubt_of(probe, blur.x) : std::nullopt;
  const bool is_fine = doubt && !doubt->is_coarse;
  const bool is_neighbor = cases_.cast.judge(probe, row.y) != Outcome::stray;
  const bool stands = is_neighbor && (!is_declared || conformance_.allows(row.x, row.word, 0, row.y));
  if (stands && is_fine) return doubt;
  if (!stands && !has_explanation(row, {blur.x, has_one_result ? Blur::Reach{} : blur.y}))
    return Doubt{.is_blurred = true};
  set_aside(row);
  if (is_fine && !is_neighbor) excused_lines_.try_emplace(check_of_stray(cases_.of(probe), probe.at), row.line);
  return stands && !is_declared ? doubt : std::nullopt;
}

void BlurScreen::set_aside(const Row& row) {
  ++set_aside_;
  const Decoded x = cases_.signature.from.decode(row.x);
  if (x.kind == Class::finite) least_ = std::min(least_, x.rank), most_ = std::max(most_, x.rank);
}

bool BlurScreen::prints_alike(Code result, Code y, Blur::Reach reach) const {
  const Decoded own = cases_.signature.result_format().decode(y);
  const Decoded other = cases_.signature.result_format().decode(result);
  return reach && other.kind == Class::finite && (other.negative == own.negative || own.rank == 0) &&
         other.rank >= own.rank - reach.below && other.rank <= own.rank + reach.above;
}

bool BlurScreen::settle_on_neighbor(Row& row, const Probe& probe, Blur::Reach reach) const {
  if (!is_rounded(cases_.cast.of(probe), probe)) return false;
  const bool may_be_up = prints_alike(probe.up, row.y, reach);
  if (may_be_up == prints_alike(probe.down, row.y, reach)) return false;
  const Code neighbor = may_be_up ? probe.up : probe.down;
  if (cases_.cast.judge(probe, neighbor) == Outcome::stray) return false;
  row.y = neighbor;
  return true;
}

bool BlurScreen::settle_result(Row& row, Blur::Reach reach) const {
  const Format& written = cases_.signature.result_format();
  const Format& to = cases_.signature.to;
  const Decoded y = written.decode(row.y);
  const auto [floor, at] = to.locate(written.dyadic(y.rank - reach.below));
  const Wide least = floor + (at.remainder != 0 ? 1 : 0);
  const Wide most = std::min<Wide>(to.locate(written.dyadic(y.rank + reach.above)).floor, to.largest_rank(y.negative));
  if (least == most)
    row.y = written.encode(y.negative, static_cast<Rank>(written.locate(to.dyadic(static_cast<Rank>(most))).floor));
  return least >= most;
}

/// Results rise with the input, so if any input explains a result, the one nearest to that result does.
bool BlurScreen::has_explanation(const Row& row, const Blur& blur) const {
  const Format& from = cases_.signature.from;
  const Format& written = cases_.signature.result_format();
  const Decoded x = from.decode(row.x);
  const Decoded y = written.decode(row.y);
  std::vector<Code> inputs{row.x};
  if (blur.x) {
    const Rank low = x.rank - blur.x.below;
    const Rank high = x.rank + blur.x.above;
    const Wide result = y.kind == Class::finite ? from.locate(written.dyadic(y.rank)).floor : high;
    for (const Rank rank : {low, high, static_cast<Rank>(std::clamp<Wide>(result, low, high))}) {
      inputs.push_back(from.encode(x.negative, rank));
      if (x.rank == 0 && from.is_signed()) inputs.push_back(from.encode(!x.negative, rank));
    }
  }
  return std::ranges::any_of(inputs, [&](Code input) {
    const Probe probe = cases_.cast.probe_of(input);
    return std::ranges::any_of(std::array{row.y, probe.down, probe.up}, [&](Code result) {
      return (result == row.y || prints_alike(result, row.y, blur.y)) &&
             conformance_.allows(input, row.word, 0, result);
    });
  });
}

std::optional<Doubt> BlurScreen::doubt_of(const Probe& probe, Blur::Reach reach) const {
  const Stretch& in = cases_.cast.of(probe);
  if (!reach) return Doubt{};
  Doubt doubt{.is_blurred = true};
  if (in.region != Region::zero && (!in.in_range() || (in.flushed && in.dropped == 0))) return doubt;
  // In the next binade the inputs lie twice as far apart.
  const Wide above = Wide{reach.above} * (reach.above < in.size - probe.index ? 1 : 2);
  const auto exceeds = [&](int share_bits) {
    return in.dropped < 100 && std::max<Wide>(reach.below, above) << share_bits > Wide{1} << in.dropped;
  };
  doubt.is_coarse = exceeds(6);
  if (doubt.is_coarse && (exceeds(1) || !is_rounded(in, probe))) return std::nullopt;
  if (!is_rounded(in, probe)) return doubt;

  // An input past an end of the gap, if it gives one of this gap's neighbors, gives that end.
  const auto [remainder, dropped] = probe.at;
  if (reach.below < remainder) doubt.lowest = {remainder - reach.below, dropped};
  if (remainder + above <= low_mask(dropped)) doubt.highest = {static_cast<std::uint64_t>(remainder + above), dropped};
  const auto chance = [&](Position at) { return chance_of(cases_.reference, in, at); };
  doubt.chance = std::max(chance(probe.at) - (doubt.lowest ? chance(*doubt.lowest) : 0),
                          (doubt.highest ? chance(*doubt.highest) : 1) - chance(probe.at));
  doubt.is_coarse = doubt.is_coarse || doubt.chance > most_doubt;
  return doubt;
}

void BlurScreen::tell(CastCases& cases, std::uint64_t rounded) const {
  constexpr std::string_view remedy = "write codes or more digits, or add --digits exact if none were lost";
  for (const auto& [id, line] : excused_lines_) {
    cases.card[id].unresolved =
        fmt::format("line {} breaks it, unless its input lost digits in printing: {}", line, remedy);
  }
  if (set_aside_ == 0) return;
  const auto size = [&](Rank rank) { return cases.signature.from.magnitude(rank).to_double(); };
  const std::string rows =
      fmt::format("{} rows{}", count_text(set_aside_),
                  least_ > most_ ? "" : fmt::format(" with |x| from {:g} to {:g}", size(least_), size(most_)));
  const std::string aside = rows + " have too few digits for a pass to cover them";
  for (RuledOut& bound : cases.card.ruled_out) bound.where += ", leaving out " + rows;
  if (set_aside_ > rounded / 16) {
    cases.card[CheckId::probability].unresolved = fmt::format("{}: {}", aside, remedy);
  } else {
    cases.card.notes.push_back(aside);
  }
}

}  // namespace sraudit
