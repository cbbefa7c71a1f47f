#include <sraudit/properties/capture/slot.hpp>

#include <fmt/format.h>
#include <sraudit/properties/capture/probability/naming.hpp>
#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/checks/explanation.hpp>
#include <sraudit/properties/checks/judge.hpp>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/findings/findings.hpp>
#include <utility>

namespace sraudit {
namespace {

const Cast& adopted_cast(CastCases& cases) {
  cases.adopt(cases.options.contract.flush);
  return cases.cast;
}

}  // namespace

SlotJudge::SlotJudge(const Signature& signature, const Options& options, RowColumns columns, std::size_t sharers)
    : cases(slot_signature(signature), options),
      locate_(adopted_cast(cases)),
      sharers_(sharers),
      has_words_(cases.signature.randomness.has_words()),
      is_declared_(cases.declared_layout(false) != nullptr),
      is_in_scope_(cases.cast.stretches().size()),
      is_judged_(is_in_scope_.size()),
      is_seen_(is_in_scope_.size()),
      counts_(cases, sharers),
      draws_(cases, sharers),
      spread_(cases.signature.randomness.bits),
      steps_(cases.signature.randomness.bits),
      models_{WordModels(cases.signature.randomness.bits), WordModels(cases.signature.randomness.bits)} {
  for (const std::size_t stretch : cases.scope) is_in_scope_[stretch] = cases.cast.judges(cases.cast[stretch]);
  for (const Behaviour& behaviour : cases.behaviours) {
    if (behaviour.is_exact() && Cause("deterministic") == behaviour.cause()) modes_.push_back(&behaviour);
  }
  if (!is_declared_) groups_.emplace(cases, columns, sharers);
}

RowDraw SlotJudge::add(const Row& row, std::uint64_t number, Freshness freshness, const Blur& blur) {
  ++rows_;
  const Probe& probe = locate_(row.x);
  if (!is_in_scope_[probe.stretch] || (row.word & cases.options.contract.reserved_bits) != 0)
    return ++skipped_, RowDraw{};
  static constexpr Doubt none;
  if (!blur.x && !blur.y) return judge(row, number, probe, freshness, none);
  if (!screen_) screen_.emplace(cases);
  Row settled = row;
  const std::optional<Doubt> doubt = screen_->screen(settled, probe, blur);
  if (!doubt) return {};
  if (!doubt->is_coarse) return judge(settled, number, probe, freshness, *doubt);
  if (!coarse_) coarse_ = std::make_unique<CoarseRows>(cases, sharers_);
  const Stretch& in = cases.cast.of(probe);
  coarse_->add(
      {settled, probe, in, cases.cast.judge(probe, settled.y), chance_of(cases.reference, in, probe.at), *doubt},
      freshness);
  return {};
}

RowDraw SlotJudge::judge(const Row& row, std::uint64_t number, const Probe& probe, Freshness freshness,
                         const Doubt& doubt) {
  const Stretch& in = cases.cast.of(probe);
  const Outcome outcome = cases.see(probe, source_of(row), row.y);
  if (row.y != probe.down && row.y != probe.up && in.in_range() && cases.cast.read(row.y).kind == Class::finite)
    cases.cast.learn(probe, row.y);
  touch(check_of_stray(cases.of(probe), probe.at));
  is_judged_[probe.stretch] = true;
  if (!is_rounded(in, probe)) return {};

  ++rounded_;
  is_seen_[probe.stretch] = true;
  const double chance = is_declared_ ? 0.5 : chance_of(cases.reference, in, probe.at);
  const RoundedRow seen{row, probe, in, outcome, chance, doubt};
  if (has_words_ && !counts_.add(seen)) freshness = Freshness::reused;
  if (outcome == Outcome::stray) return ++strays_, RowDraw{};
  if (!modes_.empty() && !doubt.is_blurred && in.region == Region::normal) {
    ++mode_rows_;
    std::erase_if(modes_,
                  [&](const Behaviour* mode) { return (mode->probability(in, probe.index) != 0) != seen.is_up(); });
  }
  if (has_words_) models_.at(in.region == Region::normal ? 0 : 1).add(seen);
  const RowDraw draw{outcome, doubt.is_blurred, chance, doubt.chance, &in, probe.at, seen.lower()};
  if (is_declared_) return draw;

  if (has_words_) {
    const int bits = cases.signature.randomness.bits;
    if (!is_word_too_narrow_ && (bits < 16 || cases.options.contract.tolerance || cases.reference.rule)) {
      const Fixed step = fixed_share(1, bits);
      const Fixed rest = cases.reference.probability(in.negative, probe.at) & (step - 1);
      is_word_too_narrow_ = cases.reference.tolerance.exceeded_by(std::min(rest, step - rest));
    }
    if (spread_.is_corner(row.word)) freshness = Freshness::reused;
    if (freshness == Freshness::fresh) {
      const std::size_t group = WordSpread::group_of(in.region, chance);
      spread_.add(group, row.word);
      steps_.add(group, (row.word - std::exchange(last_word_, row.word)) & low_mask(bits));
    }
  }
  reused_ += freshness == Freshness::fresh ? 0 : 1;
  has_rivals_ = has_rivals_ || freshness == Freshness::fresh_for_input;
  draws_.add(seen, freshness);
  if (freshness == Freshness::fresh) groups_->add(seen, number);
  if (has_words_ && freshness != Freshness::fresh) return {};
  return draw;
}

std::size_t SlotJudge::faults() const {
  return std::ranges::count_if(cases.scope, [&](std::size_t stretch) {
    const Record& record = cases.ledger[stretch];
    return record.stray || record.moved || record.misplaced;
  });
}

std::uint64_t SlotJudge::used_bits() const {
  if (is_declared_) return low_mask(cases.signature.randomness.bits) & ~cases.declared_layout(false)->unused();
  const auto fit = models_[0].settled();
  if (!fit) return 0;
  const std::uint64_t top = fit->layout.largest() & ~low_mask(fit->layout.bits() - fit->rules.front().bits);
  return fit->layout.word(top) ^ fit->layout.word(0);
}

void SlotJudge::close(bool is_sorted, const Repeats& repeats) {
  if (has_words_) {
    counts_.finish();
    trust_ = DrawCounts::Trust::of_words(spread_, models_, cases.reference);
  }
  copies_ = repeats.usual;
  trust_.most_copies = repeats.most;
  trust_.usual_copies = static_cast<double>(std::max<std::uint64_t>(copies_, 1));
  if (!groups_) return;

  // Of the rows that share a seed the first counts, and in a sorted file its result made it the first.
  if (!is_sorted || !has_rivals_) {
    const unsigned trusted = trust_.refuting & (has_words_ ? steps_.drawn_groups() : ~0U);
    wrong_group_ = groups_->worst(trusted, to_double(cases.reference.tolerance.slack()) + trust_.slack, !is_sorted);
    const double level = cases.card.alarms.spend();
    if (wrong_group_ && wrong_group_->log_p > (level - wrong_group_->log_groups) * repeats.most) wrong_group_.reset();
  }
  if (const std::uint64_t unkept = groups_->unkept(); unkept > 0) {
    cases.card.notes.push_back(
        fmt::format("there was no room to test {} rows in every group of rows", count_text(unkept)));
  }
  groups_.reset();
}

std::string SlotJudge::why_unproven(const std::optional<RuledOut>& bound) const {
  // A word decides its result, so there copies only make the draws fewer.
  if (copies_ > 0 && (!has_words_ || !bound || bound->bias >= DrawCounts::passing_bound)) {
    return fmt::format("the rows repeat, about {} times: they were written more than once{}", count_text(copies_),
                       has_words_ ? ", and the others are too few. Add rows"
                                  : ", or the generator is frozen. Keep one copy, or give each row its call and index");
  }
  if (has_words_) {
    if (counts_.unkept() > 0 && counts_.is_dense()) {
      return fmt::format(
          "there was no room to count the words of {} rows: keep each input's rows together, or declare "
          "the rule and its layout",
          count_text(counts_.unkept()));
    }
    for (const WordModels& models : models_) {
      if (const auto wrong = models.wrong(cases.reference)) {
        return fmt::format(
            "the rows follow {}, which is off by more than the tolerance, but their words do not prove "
            "it: give every word of some inputs, or declare the rule",
            *wrong);
      }
    }
    if (is_word_too_narrow_)
      return "the word has too few bits for some inputs' probabilities: give every word of those, or declare the rule";
    if (!bound || bound->bias >= DrawCounts::passing_bound) {
      return "some inputs lack some words, and those that are there do not bound the bias: give every word of each, "
             "declare the rule and its layout, or give more rows with words drawn at random";
    }
  }
  if (!bound) return "some results are no neighbors, so the others are no fair sample";
  if (bound->bias < DrawCounts::passing_bound) return {};
  const Contract& contract = cases.options.contract;
  if (contract.period || contract.dependent_within > 0) {
    return fmt::format(
        "the rows that the declaration leaves independent bound the bias only by {}, and a pass needs 2^-6: add rows "
        "within the period, or give the kernel its bits",
        estimate_text(bound->bias));
  }
  const std::string reuse = fmt::format(
      ". {} rows are not known to have draws of their own: give each call a fresh "
      "seed, and each row its call and index",
      count_text(reused_));
  return fmt::format("the rows bound the bias only by {}, and a pass needs 2^-6: add rows{}",
                     estimate_text(bound->bias), reused_ > rounded_ / 8 ? reuse : "");
}

void SlotJudge::judge_probability(bool allows_pooling) {
  Status& status = cases.card[CheckId::probability];
  if (counts_.has_mirrors()) touch(CheckId::symmetry);
  if (counts_.has_gaps()) touch(CheckId::mean_bias);
  if (is_declared_) {
    cases.card.coverage += ", each compared bit for bit";
  } else if (has_words_ && cases.card[CheckId::batch].failed()) {
    status.unresolved = "a result does not depend on its input and word alone, so words cannot be counted";
  } else if (has_words_ && !counts_.has_incomplete()) {
    cases.card.coverage += fmt::format(", with every word of {} inputs to round", count_text(counts_.complete()));
  } else if (!has_words_ && (!allows_pooling || (copies_ == 0 && draws_.blame_the_input_alone()))) {
    status.unresolved = "the rows are not independent draws, so they bound no probability";
    return;
  } else {
    const DrawCounts::Verdicts verdicts = draws_.judge(trust_, wrong_group_);
    if (verdicts.has_mirrors) touch(CheckId::symmetry);
    if (verdicts.has_gaps) touch(CheckId::mean_bias);
    status.unresolved = why_unproven(verdicts.bound);
    is_sampled_ = !has_words_ || status.unresolved.empty();
    if (copies_ > 0 && !has_words_) return;
    if (is_sampled_ && verdicts.bound) cases.card.ruled_out.push_back(*verdicts.bound);
    if (has_words_ && is_sampled_) cases.card.notes.emplace_back("the words look random, and were taken as draws");
  }
  name_the_rule(!has_words_);
  // Rows that seldom repeat an input show no rule, but any one of them can refute a deterministic mode.
  if (modes_.empty() || mode_rows_ < 64 || status.findings.empty()) return;
  Finding& finding = status.findings.front();
  finding.cause = modes_.front()->cause();
  finding.message = fmt::format("the kernel {}, in all {} rows of the normal range", modes_.front()->describe(),
                                count_text(mode_rows_));
  finding.fix = modes_.front()->fix(0);
}

void SlotJudge::name_the_rule(bool from_draws) {
  bool is_named = from_draws && draws_.narrow();
  if (const auto fit = has_words_ ? models_[0].settled() : std::nullopt) {
    is_named = true;
    cases.layouts.at(*cases.home) = std::make_shared<Layout>(fit->layout);
    for (const std::size_t stretch : cases.inexact(Region::normal)) {
      if (!is_seen_[stretch]) continue;
      const bool is_ideal = fit->rules.back().bits >= cases.cast[stretch].dropped;
      cases.ledger.narrow(stretch, [&](const Behaviour& known) {
        if (known.kind != Behaviour::Kind::rule) return known.kind == Behaviour::Kind::ideal && is_ideal;
        // The catalogue has no second entry for a rule that is the same on signed values.
        return std::ranges::any_of(fit->rules, [&](FiniteRule rule) {
          return rule.on_magnitudes(false) == known.rule.on_magnitudes(false) &&
                 rule.on_magnitudes(true) == known.rule.on_magnitudes(true);
        });
      });
    }
  }
  const Behaviour* rule = keep_settled_names(cases, is_seen_);
  if (rule == nullptr) return;
  if (is_named) cases.naming = {{static_cast<std::uint16_t>(rule - cases.behaviours.data())}, rows_};

  // As in an audit, a named rule's mean counts against it only once a probability has.
  const Stretch& home = cases.cast[*cases.home];
  if (!rule->is_stochastic_rule() || home.region != Region::normal || home.whole_gaps() == 0 || counts_.has_gaps() ||
      judged(cases, CheckId::probability).findings.empty()) {
    return;
  }
  cases.ledger[*cases.home].worst_mean.reset();
  cases.ledger.record_gap(derived_mean(cases, *cases.home, *rule));
  touch(CheckId::mean_bias);
}

/// A count that is wrong hides the layout's own finding, which is the one that has a line.
void SlotJudge::name_a_misplaced_row(Result& result) const {
  std::vector<Finding>& findings = result.checks.at(static_cast<std::size_t>(CheckId::probability)).findings;
  if (std::ranges::any_of(findings, [](const Finding& one) { return one.witness && one.witness->word; })) return;
  for (const std::size_t stretch : cases.scope) {
    const auto& row = cases.ledger[stretch].misplaced;
    if (!row || findings.empty()) continue;
    Finding& finding = findings.front();
    finding.witness = witness_of(cases, row->probe, row->source);
    finding.observed += fmt::format("; {} {} gives {}, against the declared layout", name_source(cases, row->source),
                                    name_input(cases, row->probe), name_result(cases, row->y));
    return;
  }
}

Part SlotJudge::finish(const CaptureDependence::Verdicts& dependence) {
  cases.card.coverage = fmt::format("{} rows", count_text(rows_));
  for (const auto& [id, status] : dependence.statuses) touch(id), cases.card[id] = status;
  if (counts_.has_repeats()) touch(CheckId::batch);

  if (counts_.unkept() > 0 && !is_declared_) {
    cases.card.notes.push_back(
        fmt::format("there was no room for the words of {} rows: they were not counted, nor compared with each other",
                    count_text(counts_.unkept())));
  }
  touch(CheckId::probability);
  if (rounded_ == strays_) {
    cases.card[CheckId::probability].unresolved =
        rounded_ == 0 ? "no row has an input to round" : "no result is a neighbor";
  } else {
    judge_probability(dependence.allows_pooling);
  }

  if (coarse_ && dependence.allows_pooling && !cases.card[CheckId::streams].failed() &&
      !cases.card[CheckId::batch].failed() && !cases.card[CheckId::probability].failed())
    coarse_->judge(trust_.most_copies);
  if (screen_) screen_->tell(cases, rounded_);

  const Evidence evidence = has_words_ ? Evidence::probed : Evidence::sampled;
  for (std::size_t id = 0; id < touched_.size(); ++id) {
    Status& status = cases.card[static_cast<CheckId>(id)];
    status.covered = evidence;
    status.applicable = touched_.at(id) || status.failed() || !status.unresolved.empty();
    if (!status.applicable) status.summary = "the rows do not touch it";
  }
  if (is_sampled_) cases.card.cover({CheckId::probability}, Evidence::sampled);
  if (is_sampled_ && !counts_.has_gaps()) cases.card.cover({CheckId::mean_bias}, Evidence::sampled);
  cases.card.cover({CheckId::lanes, CheckId::streams}, is_declared_ ? Evidence::probed : Evidence::sampled);
  cases.card.coverage.insert(0, fmt::format("{}: ", name_of(is_sampled_ ? Evidence::sampled : evidence)));
  if (skipped_ > 0)
    cases.card.notes.push_back(
        fmt::format("{} rows lie outside what the contract fixes, and were not judged", count_text(skipped_)));

  cases.card[CheckId::accumulation] = {.applicable = false, .summary = "a cast is summed only with --sum-length"};
  // A verdict says nothing of a region in which no row was judged.
  Part part = summarize(cases, nullptr, [&](CheckId id, std::size_t stretch) {
    return (std::ranges::count(stray_checks, id) > 0 ? is_judged_ : is_seen_)[stretch];
  });
  Result& result = part.result;
  result.evaluations = rows_;
  if (is_declared_) name_a_misplaced_row(result);
  // A region whose inputs are all representable is not known to be ideal from a few of them.
  if (result.identified && result.identified->bits == 0) result.identified.reset(), result.bias = {};
  return part;
}

}  // namespace sraudit
