#include <sraudit/properties/capture.hpp>

#include <fmt/format.h>
#include <cmath>
#include <ranges>
#include <sraudit/oracle/input_error.hpp>
#include <sraudit/properties/capture/rows/matches.hpp>
#include <sraudit/properties/capture/rows/order.hpp>
#include <sraudit/properties/capture/slot.hpp>
#include <sraudit/properties/contract/vendors.hpp>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/findings/merge.hpp>
#include <sraudit/properties/findings/provenance.hpp>
#include <utility>

namespace sraudit {
namespace {

/// Rows that are made one by one.
class MadeRows final : public RowSource {
 public:
  MadeRows(std::size_t size, RowColumns columns, std::function<Row(std::size_t)> make)
      : size_(size), columns_(columns), make_(std::move(make)) {}

  RowColumns columns() const override { return columns_; }
  std::span<const Row> next() override {
    rows_.clear();
    while (made_ < size_ && rows_.size() < batch) rows_.push_back(make_(made_++));
    return rows_;
  }

 private:
  std::size_t size_;
  RowColumns columns_;
  std::function<Row(std::size_t)> make_;
  std::size_t made_ = 0;
  std::vector<Row> rows_;
};

/// One way to read the contract. Rows cannot be asked for again, so all ways are tried at once.
struct ReadingJudges {
  Contract contract;
  std::vector<std::unique_ptr<SlotJudge>> slots;

  std::size_t faults() const {
    std::size_t sum = 0;
    for (const auto& slot : slots) sum += slot->faults();
    return sum;
  }
};

std::vector<Contract> contracts_to_try(const Contract& contract, const Signature& signature) {
  std::vector<Contract> contracts;
  for (const Contract& reading : readings(contract, signature)) {
    for (const Flush flush : {Flush::before, Flush::after, Flush::unbounded, Flush::inputs}) {
      contracts.push_back(reading);
      if (reading.flush != Flush::detect) break;
      contracts.back().flush = flush;
    }
  }
  return contracts;
}

class Verifier {
 public:
  Verifier(const Signature& signature, RowColumns columns, const Options& options)
      : signature_(signature),
        columns_(columns),
        options_(options),
        claims_(signature.randomness, columns),
        matches_(signature) {
    const int lanes = signature.shape.lanes;
    const std::vector<Contract> contracts = contracts_to_try(options.contract, signature);
    for (const Contract& contract : contracts) {
      ReadingJudges& reading = readings_.emplace_back(ReadingJudges{contract});
      for (int slot = 0; slot < lanes; ++slot) {
        Options own = options;
        own.contract = in_slot(contract, slot);
        own.alpha /= lanes;
        reading.slots.push_back(std::make_unique<SlotJudge>(signature, own, columns, contracts.size() * lanes));
      }
    }
    const Randomness& randomness = signature.randomness;
    const Contract& contract = contracts.front();
    if (!randomness.has_words() && contract.shares_bits) sharing_ = slots_of(contract);
    if (randomness.has_words() ? lanes > 1 && contract.layout.empty() && !contract.shares_bits
                               : randomness.has_seed() || columns.call || columns.index) {
      dependence_.emplace(signature, RowColumns{columns.call, columns.index});
    }
    if (readings_.front().slots.front()->cases.declared_layout(false) != nullptr) return;
    order_.emplace(signature.to);
    // Where each row has its call and index, copies count once, and its neighbors are known.
    if (!randomness.has_words() && columns.index && (columns.call || randomness.has_seed())) return;
    repeats_.emplace();
    if (!randomness.has_words()) file_order_ = CaptureDependence::of_file_order(signature, columns);
  }

  void add(std::span<const Row> rows, std::span<const Blur> blurs) {
    // In a loop of their own, the table's cache misses overlap.
    freshness_.assign(rows.size(), Freshness::fresh);
    for (std::size_t place = 0; place < rows.size() && !signature_.randomness.has_words(); ++place)
      freshness_[place] = claims_.claim(rows[place]);
    static constexpr Blur none;
    for (std::size_t place = 0; place < rows.size(); ++place) {
      Row row = rows[place];
      const Blur& blur = blurs.empty() ? none : blurs[place];
      check(row);
      const std::uint64_t origin = repeats_ ? origin_of(row) : 0;
      const std::uint64_t number = rows_++;
      if (!columns_.index) row.index = number;
      last_index_ = std::max(last_index_, row.index);
      const auto slot = static_cast<int>(row.index & (signature_.shape.lanes - 1));
      const bool is_apart = is_independent_as_declared(row, number);
      const Freshness freshness = is_apart ? freshness_[place] : Freshness::reused;
      for (std::size_t i = 0; i + 1 < readings_.size(); ++i)
        readings_[i].slots[slot]->add(row, number, freshness, blur);
      RowDraw draw = readings_.back().slots[slot]->add(row, number, freshness, blur);
      // Flushes differ in what is a draw below the normal range.
      if (options_.contract.flush == Flush::detect && draw.in != nullptr && draw.in->region != Region::normal)
        draw = {};
      if (order_ && draw.in != nullptr) order_->add(draw);
      if (!is_apart || (sharing_ > 1 && row.index % sharing_ != 0)) draw = {};
      const bool is_fresh = freshness == Freshness::fresh;
      CastCases& cases = readings_[0].slots[0]->cases;
      if (dependence_) dependence_->add(row, draw, is_fresh, cases);
      if (repeats_ && is_fresh && draw.in != nullptr) repeats_->add(row, origin, draw);
      if (file_order_)
        file_order_->add({.x = row.x, .index = number, .line = row.line}, is_fresh ? draw : RowDraw{}, false, cases);
      matches_.add(row, slot, draw);
    }
    // A reading that has failed far more than another is not the one to report.
    if (readings_.size() > 1 && ++batches_ % 4 == 1) drop_readings(8);
  }

  /// Whether every reading has a row that it rules out.
  bool has_faults() const {
    return std::ranges::all_of(readings_, [](const ReadingJudges& reading) { return reading.faults() > 0; });
  }

  Result finish() {
    claims_.forget();
    drop_readings(0);
    const bool is_sorted = order_ && order_->follows_results();
    // It fails no kernel, so it spends none of alpha.
    const Repeats repeats = repeats_ ? repeats_->judge(is_sorted, std::log(1e-6)) : Repeats{};
    for (const ReadingJudges& reading : readings_) {
      for (const auto& slot : reading.slots) slot->close(is_sorted, repeats);
    }
    CaptureDependence::Verdicts dependence = judge_dependence(is_sorted);
    if (file_order_) judge_file_order(dependence, is_sorted, repeats);
    yield_to_a_wrong_group(dependence);
    std::optional<Result> best;
    for (const ReadingJudges& reading : readings_) {
      std::vector<Part> slots;
      slots.reserve(reading.slots.size());
      for (const auto& slot : reading.slots) slots.push_back(slot->finish(dependence));
      Result result = result_of(merge_slots(std::move(slots)));
      if (!reading.contract.reading.empty())
        result.facts.push_back({"reading", reading.contract.reading, reading.contract.reading});
      if (!best ||
          (best->verdict != Verdict::pass && result.verdict != Verdict::fail && result.verdict != best->verdict))
        best = std::move(result);
      if (best->verdict == Verdict::pass) break;
    }
    std::ranges::copy(dependence.notes, std::back_inserter(best->notes));
    if (claims_.unkept() > 0) {
      best->notes.push_back(
          fmt::format("there was no room to tell whether {} rows reuse a seed or a call: they were "
                      "judged one by one, and not taken as draws",
                      count_text(claims_.unkept())));
    }
    describe(*best);
    if (columns_.index && !signature_.randomness.has_words()) best->covered.longest_call = last_index_ + 1;
    return std::move(*best);
  }

 private:
  /// Refuses a row that the kernel cannot have been given, and spells its input as the cast does.
  void check(Row& row) const {
    const Format& from = signature_.from;
    const auto refuse = [&](const std::string& why) {
      throw InputError(fmt::format("{} {}: {}", row.line == 0 ? "row" : "line", row.line == 0 ? rows_ : row.line, why));
    };
    const bool is_any_code_valid = from.sign == Sign::magnitude && from.bits % 8 == 0 && from.padding == 0;
    const Decoded x = is_any_code_valid && row.x <= low_mask(from.bits) ? Decoded{} : from.decode(row.x);
    if (x.kind == Class::invalid || (row.x & low_mask(from.padding)) != 0)
      refuse(fmt::format("the input {:#x} is no code of {}", row.x, from.name));
    if (from.sign == Sign::twos_complement) row.x = from.encode(x.negative, x.rank);
    if (row.word > low_mask(signature_.randomness.bits))
      refuse(fmt::format("the word {:#x} does not fit {}", row.word, signature_.randomness.name()));
  }

  /// A hidden stream is taken to run through the rows in their order, and a seeded one through each call.
  bool is_independent_as_declared(const Row& row, std::uint64_t number) const {
    const Contract& contract = options_.contract;
    const std::uint64_t place = signature_.randomness.has_seed() ? row.offset + row.index : number;
    return (row.index + 1) % (contract.dependent_within + 1) == 0 &&
           place < contract.period.value_or(~std::uint64_t{0});
  }

  /// A hash of all that a row has beside its input and its result.
  static std::uint64_t origin_of(const Row& row) {
    const std::uint64_t place = row.seed | row.offset | row.call | row.index;
    return mix(row.word + (place == 0 ? 0 : mix(mix(mix(mix(~row.seed) + row.offset) + row.call) + row.index)));
  }

  void drop_readings(std::size_t leeway) {
    std::size_t least = ~std::size_t{0};
    for (const ReadingJudges& reading : readings_) least = std::min(least, reading.faults());
    std::erase_if(readings_, [&](const ReadingJudges& reading) { return reading.faults() > least + leeway; });
  }

  CaptureDependence::Verdicts judge_dependence(bool is_sorted) {
    const ReadingJudges& reading = readings_.front();
    CaptureDependence::Verdicts verdicts;
    if (dependence_) {
      const auto is_draw = [&](int slot, Region region, double chance) {
        return reading.slots[slot]->is_draw(region, chance);
      };
      verdicts = dependence_->judge(reading.slots[0]->cases, is_draw, reading.slots[0]->slack(), is_sorted);
    }
    // Rows that break a declared layout say nothing of which bits the slots use.
    if (reading.slots.size() == 1 || (!dependence_ && reading.faults() > 0)) return verdicts;
    if (reading.contract.shares_bits) {
      verdicts.statuses[CheckId::lanes].summary = "the contract lets slots share bits";
      return verdicts;
    }
    if (!dependence_) verdicts.statuses[CheckId::lanes].summary = "each slot has bits of its own";
    // One shared low bit shows in too few rows for any test, and still shows in the layouts.
    for (std::size_t second = 1; second < reading.slots.size(); ++second) {
      for (std::size_t first = 0; first < second; ++first) {
        const std::uint64_t shared = reading.slots[first]->used_bits() & reading.slots[second]->used_bits();
        if (shared == 0) continue;
        verdicts.statuses[CheckId::lanes] = {
            .findings = {{.cause = Cause("shared-bits"),
                          .message = fmt::format("the slots {} and {} share random bits", first, second),
                          .expected = "each slot should have bits of its own",
                          .observed = fmt::format("the rows of both follow the bits {:#x} of the word", shared),
                          .accept = "--shared-bits"}}};
        return verdicts;
      }
    }
    return verdicts;
  }

  /// Takes back a finding of pairs, and what rests on it.
  static void withdraw(CaptureDependence::Verdicts& verdicts, std::string why) {
    verdicts.statuses.erase(CheckId::probability);
    Status& status = verdicts.touch(CheckId::lanes);
    status.findings.erase(status.findings.begin());
    status.unresolved = std::move(why);
    verdicts.allows_pooling = true;
  }

  void judge_file_order(CaptureDependence::Verdicts& verdicts, bool is_sorted, const Repeats& repeats) {
    // Copies agree as rows that share a draw do. But an array's axes are the kernel's own.
    const bool has_copies = repeats.is_of_inputs && columns_.strides[0] == 0;
    if (has_copies && !columns_.index) verdicts = {};
    if (has_copies || (columns_.index && !verdicts.allows_pooling)) return;
    if (is_sorted) {
      verdicts.notes.emplace_back(
          "the order of the rows follows their results, so it was not tested: give each row its call and index");
      return;
    }
    const CaptureDependence::Verdicts own =
        file_order_->judge(readings_.front().slots.front()->cases, [](int, Region, double) { return true; }, 0, false);
    if (!own.log_p_of_pairs) return;
    if (verdicts.log_p_of_pairs) {
      if (*verdicts.log_p_of_pairs <= *own.log_p_of_pairs) return;
      withdraw(verdicts, "it cannot be judged beside the dependence that was found");
    }
    for (const auto& [id, status] : own.statuses) {
      if (status.failed()) verdicts.touch(id) = status;
    }
    verdicts.allows_pooling = false;
    verdicts.log_p_of_pairs = own.log_p_of_pairs;
  }

  /// The rows of a wrong group err alike, and where they lie side by side, that looks like dependence. The likelier
  /// cause is named, with an allowance for a group that holds only some of the wrong rows.
  void yield_to_a_wrong_group(CaptureDependence::Verdicts& verdicts) const {
    const auto& group = readings_.front().slots.front()->wrong_group();
    if (!verdicts.log_p_of_pairs || !group || !group->is_alone || 4 * group->log_p > *verdicts.log_p_of_pairs) return;
    withdraw(verdicts, "it cannot be judged beside the rows that have the wrong probability");
  }

  /// Takes out what only an audit has, and adds what only a capture does.
  void describe(Result& result) const {
    result.evaluations = rows_;
    result.matches = matches_.names();
    result.provenance.erase("algorithm_declared");
    result.provenance["output"] = signature_.output == Output::code ? "code" : "value";
    add_provenance(result, options_, nullptr);
    // Rows have no file to hash, so they are named last.
    result.kernel = "capture";
    for (Check& check : result.checks) {
      for (Finding& finding : check.findings) {
        finding.replay = options_.command;
        // Rows cannot be judged again, and one declaration does not pass a check that has two faults.
        if (check.findings.size() > 1) finding.accept.clear();
        if (finding.witness) finding.witness->length.reset();
      }
    }
  }

  const Signature& signature_;
  RowColumns columns_;
  const Options& options_;
  std::vector<ReadingJudges> readings_;
  DrawClaims claims_;
  std::vector<Freshness> freshness_;
  std::optional<CaptureDependence> dependence_;
  std::optional<RowOrder> order_;
  std::optional<RowRepeats> repeats_;
  std::optional<CaptureDependence> file_order_;
  CaptureMatches matches_;
  std::uint64_t rows_ = 0;
  std::uint64_t last_index_ = 0;
  std::uint64_t batches_ = 0;
  /// Without words: how many elements in a row the contract lets share their draws.
  int sharing_ = 1;
};

void warn_of_lost_digits(Result& result, const std::string& columns) {
  for (Check& check : result.checks) {
    if (check.id == "specials") continue;
    for (Finding& finding : check.findings) {
      finding.fix += fmt::format(
          "{}a right kernel fails in this way too if {} was printed with too few digits: if it was, write codes or "
          "more digits",
          finding.fix.empty() ? "" : "; but ", columns);
    }
  }
}

}  // namespace

void validate_capture(const Options& options, const Signature& signature) {
  if (signature.shape.op != Op::cast || options.contract.intermediate) {
    throw InputError(
        "a capture holds the results of a cast, with no --op or --intermediate: audit other kernels, if "
        "need be as exec:COMMAND");
  }
  if (options.at || options.certify) throw InputError("a capture is judged as it is: leave out --at and --certify");
  require(!options.contract.is_mean_only, "--expect unbiased draws afresh, which a capture cannot: audit the kernel");
  validate(options, signature);
}

Result verify(const Signature& signature, RowSource& rows, const Options& options) {
  validate_capture(options, signature);
  if (signature.shape.lanes > 1 && !rows.columns().index)
    throw InputError("with --lanes, each row needs its index, which tells its slot");
  Verifier verifier(signature, rows.columns(), options);
  auto some = rows.next();
  // Rows that pass as they are printed need no allowance for lost digits, which could leave them inconclusive.
  std::optional<Verifier> as_printed;
  if (!rows.blurs().empty()) as_printed.emplace(signature, rows.columns(), options);
  for (; !some.empty(); some = rows.next()) {
    verifier.add(some, rows.blurs());
    if (as_printed) as_printed->add(some, {});
    if (as_printed && as_printed->has_faults()) as_printed.reset();
  }
  Result result = verifier.finish();
  // Only a bound that allows for the lost digits is one on the kernel's own inputs.
  const bool is_bounded = result.verdict == Verdict::pass && !result.ruled_out.empty();
  if (as_printed && result.verdict != Verdict::fail && !is_bounded) {
    if (Result plain = as_printed->finish(); plain.verdict == Verdict::pass) {
      result = std::move(plain);
      for (RuledOut& bound : result.ruled_out) bound.where += ", taken as printed";
    }
  }
  if (const std::string columns = rows.trusted_columns(); !columns.empty()) warn_of_lost_digits(result, columns);
  std::ranges::move(rows.notes(), std::back_inserter(result.notes));
  return result;
}

Result verify(const Signature& signature, std::span<const Row> rows, RowColumns columns, const Options& options) {
  MadeRows made(rows.size(), columns, [&](std::size_t i) { return rows[i]; });
  return verify(signature, made, options);
}

Result verify(const Signature& signature, const RowArrays& rows, const Options& options) {
  const Randomness& randomness = signature.randomness;
  for (const auto& [name, column, is_needed] :
       {std::tuple("words", rows.words, randomness.has_words()), std::tuple("seeds", rows.seeds, randomness.has_seed()),
        std::tuple("offsets", rows.offsets, randomness.has_offset)}) {
    if (is_needed != (column.width != 0)) {
      throw InputError(
          fmt::format("the rows have {}{}, and the randomness is {}", is_needed ? "no " : "", name, randomness.name()));
    }
  }
  RowColumns columns{rows.calls.width != 0, rows.indices.width != 0};
  std::size_t axes = 0;
  std::uint64_t stride = 1;
  for (const std::size_t extent : rows.shape | std::views::reverse) {
    stride *= extent;
    if (extent > 1 && stride < rows.size && axes < columns.strides.size()) columns.strides.at(axes++) = stride;
  }
  MadeRows made(rows.size, columns, [&](std::size_t i) {
    const auto cell = [&](Column column) { return column.width == 0 ? 0 : column.get(i); };
    return Row{cell(rows.x),       cell(rows.y),     cell(rows.words),  cell(rows.seeds),
               cell(rows.offsets), cell(rows.calls), cell(rows.indices)};
  });
  return verify(signature, made, options);
}

Result verify(const Signature& signature, const Call& rows, const Options& options) {
  const Randomness& randomness = signature.randomness;
  const Shape& shape = signature.shape;
  MadeRows made(rows.size, {.index = randomness.has_seed() || shape.lanes > 1}, [&](std::size_t i) {
    const std::size_t half = (i % 2 == 0) == (shape.packing == Packing::low_first) ? 0 : 4;
    return Row{.x = rows.x().get(i),
               .y = shape.packing == Packing::none ? rows.y().get(i) : rows.y().get(i / 2) >> half & 0xf,
               .word = randomness.has_words() ? rows.words.get(i / shape.lanes) : 0,
               .seed = rows.seed,
               .offset = rows.offset,
               .index = i};
  });
  return verify(signature, made, options);
}

}  // namespace sraudit
