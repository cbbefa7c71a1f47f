#include <sraudit/properties/optimizer/storage.hpp>

#include <fmt/ranges.h>
#include <algorithm>

namespace sraudit::training {
namespace {

/// Calls count(moved, differs) for each of the first `size` elements of a tensor that is fit to tell. `other` has the
/// second outcome of each, `shift` elements on. Weights that are computed from a rounded moment vary with it, but not
/// where they move by a gap or two. State is looked at only where all other state came out the same.
void compare_outcomes(const Step& step, std::size_t place, const State& other, std::size_t shift, std::size_t size,
                      auto count) {
  const StoredTensor& tensor = step.after[place];
  const Grid grid(tensor.dtype);
  const bool is_weights = tensor.name == StoredTensor::weights;
  std::vector<char> is_fit(size, 1);
  for (std::size_t k = 0; k < other.size() && !is_weights; ++k) {
    if (k == place || other[k].parameter != tensor.parameter) continue;
    for (std::size_t i = 0; i < size; ++i) {
      if (step.after[k].values[i] != other[k].values[i + shift]) is_fit[i] = 0;
    }
  }
  for (std::size_t i = 0; i < size; ++i) {
    const float old = step.before[place].values[i];
    const float one = tensor.values[i];
    const float second = other[place].values[i + shift];
    const bool is_short = std::abs(one - old) + std::abs(second - old) <= 4 * grid.gap(old);
    if (is_weights ? is_short : is_fit[i] != 0 && std::isfinite(one)) count(one != old || second != old, one != second);
  }
}

}  // namespace

void StorageSurvey::relate(Tally& tally, const Step& step, std::size_t place) {
  const StoredTensor& tensor = step.after[place];
  const Grid grid(tensor.dtype);
  for (std::size_t k = 0; k < step.after.size(); ++k) {
    const StoredTensor& other = step.after[k];
    if (k == place || other.parameter != tensor.parameter) continue;
    Relation& relation = tally.others[other.name];
    for (std::size_t i = 0; i < tensor.values.size(); ++i) {
      const float old = step.before[place].values[i];
      const float change = tensor.values[i] - old;
      const float gap = grid.gap(std::max({std::abs(tensor.values[i]), std::abs(old), std::abs(change)}));
      const float size = std::abs(other.values[i]);
      ++relation.count;
      relation.within_gap += size <= 2 * gap ? 1 : 0;
      relation.above_noise += size >= gap / 16 ? 1 : 0;
      relation.near += std::abs(other.values[i] - tensor.values[i]) <= gap ? 1 : 0;
      if (std::abs(change) <= gap)
        relation.moves_along += change / gap * ((other.values[i] - step.before[k].values[i]) / gap);
    }
  }
}

void StorageSurvey::compare_with_target(Tally& tally, const StoredTensor& stored, const StoredTensor& target) {
  const Grid grid(stored.dtype);
  tally.has_target = true;
  for (std::size_t i = 0; i < stored.values.size(); ++i) {
    const float due = target.values[i];
    if (stored.values[i] == due) continue;
    ++tally.inexact;
    tally.errors += std::clamp((std::abs(stored.values[i]) - std::abs(due)) / grid.gap(due), -1.0F, 1.0F);
  }
}

void StorageSurvey::observe(const Step& step) {
  // An odd stride meets every phase of a short schedule.
  if (steps_++ % 5 != 0) return;
  if (tallies_.size() != step.after.size()) tallies_.assign(step.after.size(), {});
  for (std::size_t place = 0; place < tallies_.size(); ++place) {
    Tally& tally = tallies_[place];
    const StoredTensor& tensor = step.after[place];
    tally.tensor = {tensor.parameter, tensor.name, tensor.dtype};
    tally.shape = step.shapes[tensor.parameter];
    if (!Grid(tensor.dtype).is_narrow()) continue;
    const auto into = [](Chance& chance) {
      return [&](bool moved, bool differs) { chance.moved += moved ? 1 : 0, chance.differed += differs ? 1 : 0; };
    };
    const std::size_t half = step.half(tensor.parameter);
    compare_outcomes(step, place, step.after, half, half, into(tally.halves));
    compare_outcomes(step, place, step.again, 0, tensor.values.size(), into(tally.runs));
    relate(tally, step, place);
    if (const StoredTensor* target = find(step.target, tensor)) compare_with_target(tally, tensor, *target);
  }
}

Storage StorageSurvey::storage_of(const Tally& tally, const std::vector<Tally>& all) {
  using enum Storage::Kind;
  const std::string& dtype = tally.tensor.dtype;
  const Grid grid(dtype);
  if (!grid.is_known()) return {.tensor = tally.tensor, .kind = coded, .text = "in a form of its own, as " + dtype};
  if (!grid.is_narrow()) return {.tensor = tally.tensor, .kind = full, .text = "in full precision, as " + dtype};
  for (const Tally& other : all) {
    const std::string& name = other.tensor.name;
    if (other.tensor.parameter != tally.tensor.parameter || !tally.others.contains(name)) continue;
    const Relation& relation = tally.others.at(name);
    const Grid its(other.tensor.dtype);
    if (its.is_known() && !its.is_narrow() && relation.near >= 0.999 * relation.count) {
      return {.tensor = tally.tensor,
              .kind = copy,
              .partner = name,
              .text = fmt::format("as a copy in {} of {}", dtype, label_of(other.tensor))};
    }
    if (its.is_known() && relation.within_gap >= 0.99 * relation.count &&
        relation.above_noise >= 0.05 * relation.count) {
      return {.tensor = tally.tensor,
              .kind = compensated,
              .partner = name,
              .partner_sign = relation.moves_along <= 0 ? 1.0F : -1.0F,
              .text = fmt::format("in {}, with the compensation term {}", dtype, label_of(other.tensor))};
    }
  }
  // Ideal SR gives a third or more, and one draw for several tensors a seventh.
  const auto is_by_chance = [](const Chance& chance) { return chance.differed > 0.05 * chance.moved + 8; };
  if (is_by_chance(tally.halves) || is_by_chance(tally.runs)) {
    return {.tensor = tally.tensor,
            .kind = stochastic,
            .halves_share = tally.halves.differed < tally.runs.differed / 64 && tally.runs.differed > 1000,
            .text = "stochastically in " + dtype};
  }
  const char* how = !tally.has_target                     ? "without draws"
                    : tally.inexact == 0                  ? "exactly"
                    : tally.errors < -0.3 * tally.inexact ? "toward zero"
                    : tally.errors > 0.3 * tally.inexact  ? "away from zero"
                                                          : "to nearest";
  return {.tensor = tally.tensor, .kind = deterministic, .text = fmt::format("{} in {}", how, dtype)};
}

std::vector<Storage> StorageSurvey::conclude() const {
  std::vector<Storage> storages;
  std::ranges::transform(tallies_, std::back_inserter(storages),
                         [&](const Tally& tally) { return storage_of(tally, tallies_); });
  for (const Storage& owner : storages) {
    for (Storage& one : storages) {
      if (!owner.is(Storage::Kind::compensated) || one.tensor.parameter != owner.tensor.parameter ||
          one.tensor.name != owner.partner)
        continue;
      one.kind = Storage::Kind::remainder;
      one.text = fmt::format("the compensation term of {}, in {}", label_of(owner.tensor), one.tensor.dtype);
    }
  }
  for (std::size_t place = 0; place < storages.size(); ++place) {
    Storage& one = storages[place];
    const auto is_unlike = [&](const Storage& other) {
      return other.tensor.name == one.tensor.name && !other.is(one.kind);
    };
    if (std::ranges::any_of(storages, is_unlike)) one.text += fmt::format(" for the shape {}", tallies_[place].shape);
  }
  return storages;
}

void state_storage(const std::vector<Storage>& storages, Result& result) {
  static constexpr std::array kinds{"full", "stochastic", "deterministic", "compensated", "copy", "remainder", "coded"};
  for (const Storage& storage : storages) {
    const std::string text = fmt::format("{}: {}", storage.tensor.name, storage.text);
    if (std::ranges::count(result.facts, text, &Fact::text) == 0)
      result.facts.push_back({"stored", text, kinds.at(static_cast<std::size_t>(storage.kind))});
  }
}

}  // namespace sraudit::training
