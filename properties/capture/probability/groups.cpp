#include <sraudit/properties/capture/probability/groups.hpp>

#include <fmt/format.h>
#include <cmath>
#include <numeric>
#include <sraudit/properties/capture/probability/pools.hpp>
#include <sraudit/properties/capture/rows/reuse.hpp>
#include <utility>

namespace sraudit {

/// The digits d with one value of d / step % size.
struct DigitField {
  std::uint32_t step = 1;
  std::uint32_t size = 1;
};

/// The quarters of the gap from `first` to before `end`.
struct GapPart {
  std::size_t first = 0;
  std::size_t end = 0;
};
/// The inputs that have all that is given here.
struct InputClass {
  std::optional<int> exponent;
  std::optional<bool> is_normal;
  std::optional<bool> is_negative;

  auto operator<=>(const InputClass&) const = default;

  std::string text() const {
    if (*this == InputClass{}) return {};
    return fmt::format(" on {}inputs{}",
                       !is_negative   ? ""
                       : *is_negative ? "negative "
                                      : "positive ",
                       exponent     ? fmt::format(" of source exponent {}", *exponent)
                       : !is_normal ? ""
                       : *is_normal ? " in the normal range"
                                    : " below the normal range");
  }
};

namespace {

/// What 32 MB hold.
constexpr std::size_t most_cells = std::size_t{1} << 21;
constexpr std::size_t most_waiting = std::size_t{1} << 15;
/// A cell's counts have 32 bits.
constexpr std::uint64_t most_rows = 0xffffffff;

/// Every field of bits of a digit, or where its size is no power of two, every residue.
std::vector<DigitField> fields_of(std::uint32_t digits) {
  std::vector<DigitField> fields{{}};
  for (std::uint32_t size = digits; size > 1; --size) {
    if (digits % size != 0) continue;
    for (std::uint32_t step = 1; step == 1 || (std::has_single_bit(digits) && step * size <= digits); step *= 2)
      fields.push_back({step, size});
  }
  return fields;
}

constexpr std::array<GapPart, 7> parts{{{0, 4}, {0, 2}, {2, 4}, {0, 1}, {1, 2}, {2, 3}, {3, 4}}};

}  // namespace

RowGroups::RowGroups(const CastCases& cases, RowColumns columns, std::size_t sharers)
    : cases_(cases),
      batch_(std::max<std::size_t>(most_waiting / sharers, 1024)),
      free_cells_(most_cells / std::min<std::size_t>(sharers, 8)),
      position_bits_(sharers > 4 ? 4 : 6),
      gap_mask_(low_mask(cases.signature.to.fraction_bits)) {
  const Signature& signature = cases.signature;
  const int spared = static_cast<int>(std::bit_width(sharers - 1));
  const auto keep = [&](Trait trait, int shift, std::uint64_t size, bool is_by_binade = false) {
    tables_.push_back({trait, shift, static_cast<std::uint32_t>(size), is_by_binade,
                       std::vector<Page>(is_by_binade ? cases.cast.stretches().size() : 4)});
  };
  // Windows on the bits from `low` to before `high`, which overlap so that no short field is split.
  const auto cover = [&](Trait trait, int low, int high, int width) {
    width = std::min(std::max(width - spared, 7), high - low);
    for (; low + width < high; low += width - 3) keep(trait, low, std::uint64_t{1} << width);
    keep(trait, high - width, std::uint64_t{1} << width);
  };
  const int kept = signature.to.is_fixed() ? signature.to.magnitude_bits() : signature.to.fraction_bits;
  keep(Trait::gap, 0, std::uint64_t{1} << std::min(kept, std::max(10 - spared, 7)), true);
  keep(Trait::position, 0, std::uint64_t{1} << position_bits_, true);
  const Format& from = signature.from;
  cover(Trait::code, from.padding, from.padding + (from.is_fixed() ? from.bits : from.fraction_bits), 10);

  const Trait place = columns.index ? Trait::index : Trait::row;
  keep(place, 0, std::max(16, signature.shape.lanes), true);
  cover(place, 0, columns.index ? 21 : 12, 12);
  // Rows of a matrix are mostly a divisor of one of these long, or a small multiple.
  if (sharers <= 4) keep(place, 0, 3072), keep(place, 0, 6000);
  if (const std::uint64_t width = columns.strides[0]; width > 1 && width <= 1 << 14) keep(Trait::row, 0, width);
  if (columns.call) cover(Trait::call, 0, 21, 12);
  if (signature.randomness.has_seed()) cover(Trait::seed, 0, 12, 12);
  keep(Trait::line, 4, 1U << std::max(12 - spared, 7));
}

void RowGroups::fold(Table& table) {
  ++table.shift;
  for (Page& page : table.pages) {
    const Page old = std::exchange(page, {page.in, std::vector<Cell>(page.cells.size())});
    for (const Example& example : old.examples) {
      const std::size_t place = example.cell / quarters / 2 * quarters + example.cell % quarters;
      if (page.cells[place].draws == 0) page.examples.push_back({place, example.x, example.line});
      page.cells[place] += old.cells[example.cell];
    }
  }
}

void RowGroups::add(const RoundedRow& seen, std::uint64_t number) {
  if (rows_++ >= most_rows) return;
  const Row& row = seen.row;
  const Stretch& in = seen.in;
  const Position at = seen.probe.at;
  const std::array<std::uint64_t, traits> own{seen.lower() & gap_mask_,
                                              at.dropped < position_bits_
                                                  ? at.remainder << (position_bits_ - at.dropped)
                                                  : shift_down(at.remainder, at.dropped - position_bits_),
                                              row.x,
                                              row.index,
                                              row.call,
                                              row.seed,
                                              number,
                                              row.line == 0 ? number : row.line};
  for (std::size_t trait = 0; trait < traits; ++trait) waiting_traits_[trait].push_back(own[trait]);
  has_lines_ = row.line != 0;
  doubt_ = std::max(doubt_, seen.doubt.chance);
  const std::size_t group = WordSpread::group_of(in.region, seen.chance);
  Waiting& waiting = waiting_.emplace_back();
  waiting.chance = seen.chance;
  waiting.stretch = static_cast<std::uint32_t>(seen.probe.stretch);
  waiting.side = static_cast<std::uint8_t>(group / quarters * 2 + (in.negative ? 1 : 0));
  waiting.quarter = group % quarters;
  waiting.is_up = seen.is_up();
  if (waiting_.size() == batch_) enter_waiting();
}

void RowGroups::enter_waiting() {
  for (std::size_t trait = 0; trait < traits; ++trait)
    reach_[trait] =
        std::reduce(waiting_traits_[trait].begin(), waiting_traits_[trait].end(), reach_[trait], std::bit_or());
  while (reach_.back() >> tables_.back().shift >= tables_.back().size) fold(tables_.back());
  for (Table& table : tables_) enter_waiting(table);
  waiting_.clear();
  for (std::vector<std::uint64_t>& values : waiting_traits_) values.clear();
}

void RowGroups::enter_waiting(Table& table) {
  const std::span<const Waiting> rows = waiting_;
  const std::span<const std::uint64_t> values = waiting_traits_.at(static_cast<std::size_t>(table.trait));
  const std::span<Page> pages = table.pages;
  const std::uint32_t size = table.size;
  const int shift = table.shift;
  const bool is_by_binade = table.is_by_binade;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Waiting& row = rows[i];
    Page& page = pages[is_by_binade ? row.stretch : row.side];
    if (page.in == nullptr) [[unlikely]] {
      // A page has all of its rows or none, so their order cannot choose among them.
      if (quarters * size > free_cells_) {
        ++table.unkept;
        continue;
      }
      free_cells_ -= quarters * size;
      page = {&cases_.cast[row.stretch], std::vector<Cell>(quarters * size)};
    }
    const auto value = static_cast<std::uint32_t>(values[i] >> shift);
    const std::size_t place = quarters * ((size & (size - 1)) == 0 ? value & (size - 1) : value % size) + row.quarter;
    Cell& cell = page.cells[place];
    if (cell.draws == 0) [[unlikely]] {
      page.examples.push_back({place, waiting_traits_[static_cast<std::size_t>(Trait::code)][i],
                               has_lines_ ? waiting_traits_.back()[i] : 0});
    }
    cell += {1, static_cast<std::uint32_t>(row.is_up), row.chance};
  }
}

std::uint64_t RowGroups::unkept() const { return std::ranges::max(tables_, {}, &Table::unkept).unkept; }

class RowGroups::Search {
 public:
  Search(const RowGroups& groups, unsigned trusted, double tolerance)
      : groups_(groups), trusted_(trusted), tolerance_(tolerance) {}

  void search(const Table& table) {
    // Where some results are no neighbors, the others are no fair sample.
    const auto has_strays = [&](std::size_t stretch) { return groups_.cases_.ledger[stretch].stray.has_value(); };
    if (!table.is_by_binade && std::ranges::any_of(groups_.cases_.inexact(), has_strays)) return;
    std::map<InputClass, std::vector<const Page*>> unions;
    for (std::size_t place = 0; place < table.pages.size(); ++place) {
      const Page& page = table.pages[place];
      if (page.in == nullptr || (table.is_by_binade && has_strays(place))) continue;
      for (const std::optional<bool> sign : {std::optional<bool>(), std::optional(page.in->negative)}) {
        unions[{{}, {}, sign}].push_back(&page);
        unions[{{}, page.in->region == Region::normal, sign}].push_back(&page);
        if (table.is_by_binade) unions[{page.in->exponent, {}, sign}].push_back(&page);
      }
    }
    std::vector<DigitField> fields = fields_of(table.size);
    if (table.trait == Trait::line)
      std::erase_if(fields, [&](DigitField field) { return field.size > 1 && field.step * field.size < table.size; });
    std::set<std::vector<const Page*>> searched;
    for (const auto& [inputs, pages] : unions) {
      if (!searched.insert(pages).second) continue;
      const std::vector<Entry> entries = entries_of(table, pages);
      for (const DigitField field : fields) search({&table, inputs, field}, pages, entries);
    }
  }

  std::optional<Wrong> worst() const {
    if (best_pages_.empty()) return std::nullopt;
    const Example example = example_of_best();
    const CastCases& cases = groups_.cases_;
    const Probe probe = cases.cast.probe_of(example.x);
    // A part of the gap is named only if the rest does not plainly err in the same way.
    const Draws own = draws_of(best_.cells, best_.part);
    const Draws whole = draws_of(best_.cells, parts.front());
    const Draws rest{whole.ups - own.ups, whole.rows - own.rows, std::max(whole.due - own.due, 0.0)};
    const auto is_high = [](const Draws& draws) { return static_cast<double>(draws.ups) > draws.due; };
    const bool is_whole = is_high(rest) == is_high(own) && rest.surprise(tolerance_) > 3;
    const auto opposes = [&](const Entry& entry) {
      const Draws other = draws_of(entry.cells, best_.part);
      return is_high(other) != is_high(own) && other.surprise(tolerance_) > 12;
    };
    const GapPart part = is_whole ? parts.front() : best_.part;
    const std::string within = part.end - part.first == quarters ? ""
                                                                 : fmt::format(" with probabilities from {} to {}",
                                                                               static_cast<double>(part.first) / 4,
                                                                               static_cast<double>(part.end) / 4);
    return Wrong{
        wrong_pool(cases, probe, example.line, trait_text() + best_.inputs.text() + within, is_whole ? whole : own),
        own.log_p(tolerance_), std::log(static_cast<double>(tested_)),
        best_.field.size > 1 && std::ranges::none_of(entries_of(*best_.table, best_pages_), opposes)};
  }

 private:
  using Cells = std::array<Cell, quarters>;
  struct Group {
    const Table* table = nullptr;
    InputClass inputs;
    DigitField field;
    std::uint32_t value = 0;
    GapPart part;
    Cells cells;
  };
  /// A digit that has rows.
  struct Entry {
    std::uint32_t digit = 0;
    Cells cells;
  };

  static Draws draws_of(const Cells& cells, GapPart part) {
    Cell sum;
    for (std::size_t quarter = part.first; quarter < part.end; ++quarter) sum += cells[quarter];
    return {sum.ups, sum.draws, sum.due};
  }

  bool is_trusted(const Page& page, std::size_t quarter) const {
    return (trusted_ >> (WordSpread::group_of(page.in->region, 0) + quarter) & 1) != 0;
  }

  std::vector<Entry> entries_of(const Table& table, std::span<const Page* const> pages) const {
    std::vector<Entry> entries(table.size);
    for (std::uint32_t digit = 0; digit < table.size; ++digit) entries[digit].digit = digit;
    for (const Page* page : pages) {
      for (const Example& example : page->examples) {
        const std::size_t quarter = example.cell % quarters;
        if (is_trusted(*page, quarter)) entries[example.cell / quarters].cells.at(quarter) += page->cells[example.cell];
      }
    }
    std::erase_if(entries, [](const Entry& entry) {
      return std::ranges::all_of(entry.cells, [](const Cell& cell) { return cell.draws == 0; });
    });
    return entries;
  }

  void search(Group group, const std::vector<const Page*>& pages, std::span<const Entry> entries) {
    const DigitField field = group.field;
    const int shift = std::countr_zero(field.step);
    sums_.resize(std::max<std::size_t>(sums_.size(), field.size));
    is_filled_.resize(sums_.size());
    filled_.clear();
    for (const Entry& entry : entries) {
      const std::uint32_t value = (entry.digit >> shift) % field.size;
      if (std::exchange(is_filled_[value], 1) == 0) filled_.push_back(value);
      for (std::size_t quarter = 0; quarter < quarters; ++quarter) sums_[value][quarter] += entry.cells[quarter];
    }
    for (const std::uint32_t value : filled_) {
      is_filled_[value] = 0;
      const Cells cells = std::exchange(sums_[value], {});
      // A field that all rows agree in singles out none.
      if (filled_.size() == 1 && field.size > 1) continue;
#pragma GCC unroll 7
      for (const GapPart part : parts) {
        if (!is_best(draws_of(cells, part))) continue;
        group.value = value, group.part = part, group.cells = cells;
        best_ = group;
        best_pages_ = pages;
      }
    }
  }

  bool is_best(const Draws& draws) {
    tested_ += draws.rows == 0 ? 0 : 1;
    // Pearson's statistic is quicker, and no less than the surprise.
    const auto rows = static_cast<double>(static_cast<std::int64_t>(draws.rows));
    const double excess = static_cast<double>(static_cast<std::int64_t>(draws.ups)) - draws.due;
    if (excess * excess * rows <= surprise_ * draws.due * (rows - draws.due)) return false;
    const double own = draws.surprise(tolerance_);
    // The same rows, added up in another order, keep their first and plainest name.
    if (own <= surprise_ * (1 + 0x1p-20)) return false;
    surprise_ = own;
    return true;
  }

  Example example_of_best() const {
    std::optional<Example> first;
    for (const Page* page : best_pages_) {
      for (const Example& example : page->examples) {
        const std::size_t quarter = example.cell % quarters;
        if (example.cell / quarters / best_.field.step % best_.field.size == best_.value &&
            quarter >= best_.part.first && quarter < best_.part.end && is_trusted(*page, quarter) &&
            (!first || example.line < first->line))
          first = example;
      }
    }
    return first.value_or(Example{});
  }

  std::string trait_text() const {
    const Table& table = *best_.table;
    const std::uint64_t size = best_.field.size;
    if (size == 1) return {};
    const std::uint64_t step = std::uint64_t{best_.field.step} << table.shift;
    const std::uint64_t value = best_.value;
    const bool is_range = step * size > groups_.reach_.at(static_cast<std::size_t>(table.trait));
    const bool is_fixed = groups_.cases_.signature.to.is_fixed();
    const auto number = [&](std::uint64_t one) {
      const bool is_hex = table.trait == Trait::code || table.trait == Trait::seed || table.trait == Trait::gap;
      return is_hex ? fmt::format("{:#x}", one) : std::to_string(one);
    };
    const std::array<std::string, traits> names{is_fixed ? "the lower neighbor's magnitude" : "the kept fraction",
                                                fmt::format("the place in the gap, in {}ths,", table.size),
                                                "the input's code",
                                                "the index",
                                                "the call",
                                                "the seed",
                                                "the row, counted from 0,",
                                                groups_.has_lines_ ? "the line" : "the row, counted from 0,"};
    const std::string where = " where " + names.at(static_cast<std::size_t>(table.trait));
    if (is_range && step > 1)
      return fmt::format("{} is from {} to {}", where, number(value * step), number(value * step + step - 1));
    if (is_range) {
      const bool is_end = table.trait == Trait::gap && !is_fixed && (value == 0 || value == groups_.gap_mask_);
      return fmt::format("{} is {}{}", where, number(value),
                         !is_end      ? ""
                         : value == 0 ? " (a binade's first gap)"
                                      : " (a binade's last gap)");
    }
    if (step == 1 && table.trait >= Trait::index) return fmt::format("{} is {} modulo {}", where, value, size);
    return fmt::format("{} has {:#x} in bits[{}:{}]", where, value, std::countr_zero(step * size) - 1,
                       std::countr_zero(step));
  }

  const RowGroups& groups_;
  unsigned trusted_;
  double tolerance_;
  std::uint64_t tested_ = 0;
  /// A group with less cannot pay for the others at any alpha.
  double surprise_ = 8;
  Group best_;
  std::vector<const Page*> best_pages_;

  std::vector<Cells> sums_;
  std::vector<std::uint8_t> is_filled_;
  std::vector<std::uint32_t> filled_;
};

std::optional<RowGroups::Wrong> RowGroups::worst(unsigned trusted, double tolerance, bool uses_order) {
  enter_waiting();
  Search search(*this, trusted, tolerance + doubt_);
  for (const Table& table : tables_) {
    if (trusted != 0 && (uses_order || table.trait < Trait::row)) search.search(table);
  }
  return search.worst();
}

}  // namespace sraudit
