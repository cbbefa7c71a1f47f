#include <sraudit/properties/capture.hpp>

#include <fmt/format.h>
#include <cmath>
#include <sraudit/oracle/input_error.hpp>
#include <sraudit/properties/capture_slot.hpp>
#include <sraudit/properties/conformance.hpp>
#include <sraudit/properties/provenance.hpp>
#include <sraudit/properties/slots.hpp>
#include <sraudit/properties/vendors.hpp>
#include <sraudit/properties/wording.hpp>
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

/// The known contracts that every row so far agrees with.
class Matches {
 public:
  explicit Matches(const Signature& signature) {
    for (const Contract& contract : known_contracts(signature)) {
      Known& known = left_.emplace_back(Known{{signature, contract}});
      for (int slot = 0; slot < signature.shape.lanes; ++slot) {
        for (const bool negative : {false, true})
          known.layouts.push_back(Layout::declared(in_slot(contract, slot), signature.randomness.bits, negative));
      }
    }
  }

  void add(const Row& row, int slot, const SlotJudge::Draw& draw, const Signature& signature) {
    if (left_.empty()) return;
    // Between normal values every contract has the same neighbors, and the row has been placed among them already.
    const bool is_plain = draw.in != nullptr && draw.in->region == Region::normal &&
                          draw.in->first_rank >= signature.from.first_normal_rank();
    std::erase_if(left_, [&](const Known& known) {
      const Contract& contract = known.conformance.reading();
      if ((row.word & contract.reserved_bits) != 0) return true;
      if (!is_plain) return !known.conformance.allows(row.x, row.word, slot, row.y);
      const Wide count = contract.expect->on_magnitudes(draw.in->negative).count(draw.at);
      return known.layouts[2 * slot + (draw.in->negative ? 1 : 0)].goes_up(count, row.word) !=
             (draw.outcome == Outcome::up);
    });
    if (surprise_ < enough) weigh(row, signature);
  }

  /// None, unless a right kernel of another design would hardly have given the same rows.
  std::vector<std::string> names() const {
    std::vector<std::string> names;
    for (const Known& known : left_) {
      if (surprise_ >= enough) names.push_back(label_of(known.conformance.reading()));
    }
    return names;
  }

 private:
  static constexpr double enough = 20;

  struct Known {
    Conformance conformance;
    /// For each slot and sign.
    std::vector<Layout> layouts;
  };

  void weigh(const Row& row, const Signature& signature) {
    const Decoded x = signature.from.decode(row.x);
    const Decoded y = signature.result_format().decode(row.y);
    if (x.kind != Class::finite || y.kind != Class::finite) return;
    const auto [floor, at] = signature.to.locate(signature.from.dyadic(x.rank));
    if (at.remainder == 0 || floor >= signature.to.largest_rank(x.negative)) return;
    const double v = to_double(to_fixed(at));
    const bool is_up = signature.to.locate(signature.result_format().dyadic(y.rank)).floor > floor;
    // No one row decides, and none counts twice.
    const double own = std::min(-std::log(is_up ? v : 1 - v), enough / 4);
    if (own > 0.05 && weighed_.emplace(row.x, row.word).second) surprise_ += own;
  }

  std::vector<Known> left_;
  std::set<std::pair<Code, std::uint64_t>> weighed_;
  /// -ln of the chance that ideal SR gives those rows' results.
  double surprise_ = 0;
};

/// One way to read the contract. Rows cannot be asked for again, so all ways are tried at once.
struct Reading {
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
        kernel_(signature),
        claims_(signature.randomness, columns),
        matches_(signature) {
    const int lanes = signature.shape.lanes;
    const std::vector<Contract> contracts = contracts_to_try(options.contract, signature);
    for (const Contract& contract : contracts) {
      Reading& reading = readings_.emplace_back(Reading{contract});
      for (int slot = 0; slot < lanes; ++slot) {
        Options own = options;
        own.contract = in_slot(contract, slot);
        own.alpha /= lanes;
        reading.slots.push_back(std::make_unique<SlotJudge>(kernel_, workspace_, own, contracts.size() * lanes));
      }
    }
    const Randomness& randomness = signature.randomness;
    const Contract& contract = contracts.front();
    if (!randomness.has_words() && contract.shares_bits) sharing_ = slots_of(contract);
    if (randomness.has_words() ? lanes > 1 && contract.layout.empty() && !contract.shares_bits
                               : randomness.has_seed() || columns.call || columns.index) {
      dependence_.emplace(signature, columns);
    }
  }

  void add(std::span<const Row> rows) {
    const bool has_words = signature_.randomness.has_words();
    for (Row row : rows) {
      check(row);
      if (!columns_.index) row.index = rows_;
      ++rows_;
      const auto slot = static_cast<int>(row.index & (signature_.shape.lanes - 1));
      const Freshness freshness = has_words ? Freshness::fresh : claims_.claim(row);
      for (std::size_t i = 0; i + 1 < readings_.size(); ++i) readings_[i].slots[slot]->add(row, freshness);
      SlotJudge::Draw draw = readings_.back().slots[slot]->add(row, freshness);
      // Flushes differ in what is a draw below the normal range.
      if (options_.contract.flush == Flush::detect && draw.in != nullptr && draw.in->region != Region::normal)
        draw = {};
      if (sharing_ > 1 && row.index % sharing_ != 0) draw = {};
      if (dependence_) dependence_->add(row, draw.outcome, draw.chance, freshness == Freshness::fresh);
      matches_.add(row, slot, draw, signature_);
    }
    // A reading that has failed far more than another is not the one to report.
    if (readings_.size() > 1 && ++batches_ % 4 == 1) drop_readings(8);
  }

  Result finish() {
    claims_.forget();
    drop_readings(0);
    for (const Reading& reading : readings_) {
      for (const auto& slot : reading.slots) slot->close();
    }
    const CaptureDependence::Verdicts dependence = judge_dependence();
    std::optional<Result> best;
    for (const Reading& reading : readings_) {
      std::vector<Result> slots;
      slots.reserve(reading.slots.size());
      for (const auto& slot : reading.slots) slots.push_back(slot->finish(dependence));
      Result result = merge_slots(std::move(slots));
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

  void drop_readings(std::size_t leeway) {
    std::size_t least = ~std::size_t{0};
    for (const Reading& reading : readings_) least = std::min(least, reading.faults());
    std::erase_if(readings_, [&](const Reading& reading) { return reading.faults() > least + leeway; });
  }

  CaptureDependence::Verdicts judge_dependence() {
    const Reading& reading = readings_.front();
    CaptureDependence::Verdicts verdicts;
    if (dependence_) {
      const auto is_draw = [&](int slot, Region region, double chance) {
        return reading.slots[slot]->is_draw(region, chance);
      };
      verdicts = dependence_->judge(reading.slots[0]->session, is_draw, reading.slots[0]->slack());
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
            .findings = {{.message = fmt::format("the slots {} and {} share random bits", first, second),
                          .expected = "each slot should have bits of its own",
                          .observed = fmt::format("the rows of both follow the bits {:#x} of the word", shared),
                          .accept = "--shared-bits"}}};
        return verdicts;
      }
    }
    return verdicts;
  }

  /// Takes out what only an audit has, and adds what only a capture does.
  void describe(Result& result) const {
    result.evaluations = rows_;
    result.matches = matches_.names();
    std::erase_if(result.provenance,
                  [](const auto& entry) { return entry.first != "alpha_spent" && entry.first != "output"; });
    // Rows have no file to hash.
    const std::string name = std::exchange(result.kernel, {});
    add_provenance(result, options_, nullptr);
    result.kernel = name;
    for (Check& check : result.checks) {
      for (Finding& finding : check.findings) {
        finding.replay = options_.command;
        if (finding.witness) finding.witness->length.reset();
      }
    }
  }

  const Signature& signature_;
  RowColumns columns_;
  const Options& options_;
  Elsewhere kernel_;
  Workspace workspace_;
  std::vector<Reading> readings_;
  DrawClaims claims_;
  std::optional<CaptureDependence> dependence_;
  Matches matches_;
  std::uint64_t rows_ = 0;
  std::uint64_t batches_ = 0;
  /// Without words: how many elements in a row the contract lets share their draws.
  int sharing_ = 1;
};

}  // namespace

void validate_capture(const Options& options, const Signature& signature) {
  if (signature.shape.op != Op::cast || options.contract.intermediate) {
    throw InputError(
        "a capture holds the results of a cast, with no --op or --intermediate: audit other kernels, if "
        "need be as exec:COMMAND");
  }
  if (options.at || options.certify) throw InputError("a capture is judged as it is: leave out --at and --certify");
  validate(options, signature);
}

Result verify(const Signature& signature, RowSource& rows, const Options& options) {
  validate_capture(options, signature);
  if (signature.shape.lanes > 1 && !rows.columns().index)
    throw InputError("with --lanes, each row needs its index, which tells its slot");
  Verifier verifier(signature, rows.columns(), options);
  for (auto some = rows.next(); !some.empty(); some = rows.next()) verifier.add(some);
  Result result = verifier.finish();
  std::ranges::move(rows.notes(), std::back_inserter(result.notes));
  return result;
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
  MadeRows made(rows.size, {rows.calls.width != 0, rows.indices.width != 0}, [&](std::size_t i) {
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
