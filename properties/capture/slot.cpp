#include <sraudit/properties/capture/slot.hpp>

#include <fmt/format.h>
#include <sraudit/properties/capture/probability/naming.hpp>
#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/checks/region_verdicts.hpp>
#include <sraudit/properties/checks/summary.hpp>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/findings/explanation.hpp>
#include <sraudit/properties/findings/findings.hpp>
#include <sraudit/properties/findings/strays.hpp>
#include <sraudit/properties/sampling/bounds.hpp>
#include <utility>

namespace sraudit {
namespace {

const Cast& adopted_cast(Session& session) {
  session.adopt(session.options.contract.flush);
  return session.cast;
}

}  // namespace

SlotJudge::SlotJudge(Kernel& kernel, Workspace& workspace, const Options& options, RowColumns columns,
                     std::size_t sharers)
    : session(kernel, workspace, options, {}),
      locate_(adopted_cast(session)),
      sharers_(sharers),
      has_words_(session.signature.randomness.has_words()),
      is_declared_(session.declared_layout(false) != nullptr),
      is_in_scope_(session.cast.stretches().size()),
      is_judged_(is_in_scope_.size()),
      is_seen_(is_in_scope_.size()),
      counts_(session, sharers),
      draws_(session, sharers),
      spread_(session.signature.randomness.bits),
      steps_(session.signature.randomness.bits),
      models_{WordModels(session.signature.randomness.bits), WordModels(session.signature.randomness.bits)} {
  for (const std::size_t stretch : session.scope) is_in_scope_[stretch] = session.cast.judges(session.cast[stretch]);
  if (!is_declared_) groups_.emplace(session, columns, sharers);
}

RowDraw SlotJudge::add(const Row& row, std::uint64_t number, Freshness freshness, const Blur& blur) {
  ++rows_;
  const Probe& probe = locate_(row.x);
  if (!is_in_scope_[probe.stretch] || (row.word & session.options.contract.reserved_bits) != 0)
    return ++skipped_, RowDraw{};
  static constexpr Doubt none;
  if (!blur.x && !blur.y) return judge(row, number, probe, freshness, none);
  if (!screen_) screen_.emplace(session);
  Row settled = row;
  const std::optional<Doubt> doubt = screen_->screen(settled, probe, blur);
  if (!doubt) return {};
  if (!doubt->is_coarse) return judge(settled, number, probe, freshness, *doubt);
  if (!coarse_) coarse_ = std::make_unique<CoarseRows>(session, sharers_);
  const Stretch& in = session.cast.of(probe);
  coarse_->add(
      {settled, probe, in, session.cast.judge(probe, settled.y), chance_of(session.reference, in, probe.at), *doubt},
      freshness);
  return {};
}

RowDraw SlotJudge::judge(const Row& row, std::uint64_t number, const Probe& probe, Freshness freshness,
                         const Doubt& doubt) {
  const Stretch& in = session.cast.of(probe);
  const Outcome outcome = session.see(probe, source_of(row), row.y);
  if (row.y != probe.down && row.y != probe.up && in.in_range() && session.cast.read(row.y).kind == Class::finite)
    session.cast.learn(probe, row.y);
  touch(check_of_stray(in, probe.at));
  is_judged_[probe.stretch] = true;
  if (!is_rounded(in, probe)) return {};

  ++rounded_;
  is_seen_[probe.stretch] = true;
  const double chance = is_declared_ ? 0.5 : chance_of(session.reference, in, probe.at);
  const RoundedRow seen{row, probe, in, outcome, chance, doubt};
  if (has_words_ && !counts_.add(seen)) freshness = Freshness::reused;
  if (outcome == Outcome::stray) return ++strays_, RowDraw{};
  if (has_words_) models_.at(in.region == Region::normal ? 0 : 1).add(seen);
  const RowDraw draw{outcome, doubt.is_blurred, chance, doubt.chance, &in, probe.at, seen.lower()};
  if (is_declared_) return draw;

  if (has_words_) {
    const int bits = session.signature.randomness.bits;
    if (!is_word_too_narrow_ && (bits < 16 || session.options.contract.tolerance || session.reference.rule)) {
      const Fixed step = fixed_share(1, bits);
      const Fixed rest = session.reference.probability(in.negative, probe.at) & (step - 1);
      is_word_too_narrow_ = session.reference.tolerance.exceeded_by(std::min(rest, step - rest));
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
  return std::ranges::count_if(session.scope, [&](std::size_t stretch) {
    const Record& record = session.ledger[stretch];
    return record.stray || record.moved || record.misplaced;
  });
}

std::uint64_t SlotJudge::used_bits() const {
  if (is_declared_) return low_mask(session.signature.randomness.bits) & ~session.declared_layout(false)->unused();
  const auto fit = models_[0].settled();
  if (!fit) return 0;
  const std::uint64_t top = fit->layout.largest() & ~low_mask(fit->layout.bits() - fit->rules.front().bits);
  return fit->layout.word(top) ^ fit->layout.word(0);
}

void SlotJudge::close(bool is_sorted, const Repeats& repeats) {
  if (has_words_) {
    counts_.finish();
    trust_ = DrawCounts::Trust::of_words(spread_, models_, session.reference);
  }
  copies_ = repeats.usual;
  trust_.most_copies = repeats.most;
  trust_.usual_copies = static_cast<double>(std::max<std::uint64_t>(copies_, 1));
  if (!groups_) return;

  // Of the rows that share a seed the first counts, and in a sorted file its result made it the first.
  if (!is_sorted || !has_rivals_) {
    const unsigned trusted = trust_.refuting & (has_words_ ? steps_.drawn_groups() : ~0U);
    wrong_group_ = groups_->worst(trusted, to_double(session.reference.tolerance.slack()) + trust_.slack, !is_sorted);
    const double level = session.alarms.spend();
    if (wrong_group_ && wrong_group_->log_p > (level - wrong_group_->log_groups) * repeats.most) wrong_group_.reset();
  }
  if (const std::uint64_t unkept = groups_->unkept(); unkept > 0) {
    session.notes.push_back(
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
      if (const auto wrong = models.wrong(session.reference)) {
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
  const std::string reuse = fmt::format(
      ". {} rows are not known to have draws of their own: give each call a fresh "
      "seed, and each row its call and index",
      count_text(reused_));
  return fmt::format("the rows bound the bias only by {}, and a pass needs 2^-6: add rows{}",
                     estimate_text(bound->bias), reused_ > rounded_ / 8 ? reuse : "");
}

void SlotJudge::judge_probability(bool allows_pooling) {
  Status& status = session.status(CheckId::probability);
  if (counts_.has_mirrors()) touch(CheckId::symmetry);
  if (counts_.has_gaps()) touch(CheckId::mean_bias);
  if (is_declared_) {
    session.coverage += ", each compared bit for bit";
  } else if (has_words_ && session.status(CheckId::batch).failed()) {
    status.unresolved = "a result does not depend on its input and word alone, so words cannot be counted";
  } else if (has_words_ && !counts_.has_incomplete()) {
    session.coverage += fmt::format(", with every word of {} inputs to round", count_text(counts_.complete()));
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
    if (is_sampled_ && verdicts.bound) session.ruled_out.push_back(*verdicts.bound);
    if (has_words_ && is_sampled_) session.notes.emplace_back("the words look random, and were taken as draws");
  }
  name_the_rule(!has_words_);
}

void SlotJudge::name_the_rule(bool from_draws) {
  bool is_named = from_draws && draws_.narrow();
  if (const auto fit = has_words_ ? models_[0].settled() : std::nullopt) {
    is_named = true;
    session.layouts.at(*session.home) = std::make_shared<Layout>(fit->layout);
    for (const std::size_t stretch : session.inexact(Region::normal)) {
      if (!is_seen_[stretch]) continue;
      const bool is_ideal = fit->rules.back().bits >= session.cast[stretch].dropped;
      session.ledger.narrow(stretch, [&](const Behaviour& known) {
        if (known.kind != Behaviour::Kind::rule) return known.kind == Behaviour::Kind::ideal && is_ideal;
        // The catalogue has no second entry for a rule that is the same on signed values.
        return std::ranges::any_of(fit->rules, [&](FiniteRule rule) {
          return rule.on_magnitudes(false) == known.rule.on_magnitudes(false) &&
                 rule.on_magnitudes(true) == known.rule.on_magnitudes(true);
        });
      });
    }
  }
  const Behaviour* rule = keep_settled_names(session, is_seen_);
  if (rule == nullptr) return;
  if (is_named) session.naming = {{static_cast<std::uint16_t>(rule - session.behaviours.data())}, rows_};

  // As in an audit, a named rule's mean counts against it only once a probability has.
  const Stretch& home = session.cast[*session.home];
  if (!rule->is_stochastic_rule() || home.region != Region::normal || home.whole_gaps() == 0 || counts_.has_gaps() ||
      sraudit::judge_probability(session).findings.empty()) {
    return;
  }
  session.ledger[*session.home].worst_mean.reset();
  session.ledger.record_gap(derived_mean(session, *session.home, *rule));
  touch(CheckId::mean_bias);
}

/// A count that is wrong hides the layout's own finding, which is the one that has a line.
void SlotJudge::name_a_misplaced_row(Result& result) const {
  std::vector<Finding>& findings = result.checks.at(static_cast<std::size_t>(CheckId::probability)).findings;
  if (std::ranges::any_of(findings, [](const Finding& one) { return one.witness && one.witness->word; })) return;
  for (const std::size_t stretch : session.scope) {
    const auto& row = session.ledger[stretch].misplaced;
    if (!row || findings.empty()) continue;
    Finding& finding = findings.front();
    finding.witness = witness_of(session, row->probe, row->source);
    finding.observed += fmt::format("; {} {} gives {}, against the declared layout", name_source(session, row->source),
                                    name_input(session, row->probe), name_result(session, row->y));
    return;
  }
}

/// A verdict says nothing of a region in which no row was judged.
void SlotJudge::keep_judged_regions(Result& result) {
  const auto whole = session.scope;
  for (std::size_t place = 0; place < result.checks.size(); ++place) {
    using enum CheckId;
    const auto id = static_cast<CheckId>(place);
    const bool needs_draws = id == probability || id == mean_bias || id == variance || id == symmetry;
    std::erase_if(session.scope, [&](std::size_t stretch) { return !(needs_draws ? is_seen_ : is_judged_)[stretch]; });
    result.checks[place].regions = region_verdicts(session, id, result.checks[place]);
    session.scope = whole;
  }
}

Result SlotJudge::finish(const CaptureDependence::Verdicts& dependence) {
  session.coverage = fmt::format("{} rows", count_text(rows_));
  for (const auto& [id, status] : dependence.statuses) touch(id), session.status(id) = status;
  if (counts_.has_repeats()) touch(CheckId::batch);

  if (counts_.unkept() > 0 && !is_declared_) {
    session.notes.push_back(
        fmt::format("there was no room for the words of {} rows: they were not counted, nor compared with each other",
                    count_text(counts_.unkept())));
  }
  touch(CheckId::probability);
  if (rounded_ == strays_) {
    session.status(CheckId::probability).unresolved =
        rounded_ == 0 ? "no row has an input to round" : "no result is a neighbor";
  } else {
    judge_probability(dependence.allows_pooling);
  }

  if (coarse_ && dependence.allows_pooling && !session.status(CheckId::streams).failed() &&
      !session.status(CheckId::batch).failed() && !session.status(CheckId::probability).failed())
    coarse_->judge(trust_.most_copies);
  if (screen_) screen_->tell(session, rounded_);

  const Evidence evidence = has_words_ ? Evidence::probed : Evidence::sampled;
  for (std::size_t id = 0; id < touched_.size(); ++id) {
    Status& status = session.status(static_cast<CheckId>(id));
    status.covered = evidence;
    status.applicable = touched_.at(id) || status.failed() || !status.unresolved.empty();
    if (!status.applicable) status.summary = "the rows do not touch it";
  }
  if (is_sampled_) session.cover({CheckId::probability}, Evidence::sampled);
  if (is_sampled_ && !counts_.has_gaps()) session.cover({CheckId::mean_bias}, Evidence::sampled);
  session.cover({CheckId::lanes, CheckId::streams}, is_declared_ ? Evidence::probed : Evidence::sampled);
  session.coverage.insert(0, fmt::format("{}: ", name_of(is_sampled_ ? Evidence::sampled : evidence)));
  if (skipped_ > 0)
    session.notes.push_back(
        fmt::format("{} rows lie outside what the contract fixes, and were not judged", count_text(skipped_)));

  Result result = summarize(session);
  result.evaluations = rows_;
  keep_judged_regions(result);
  if (is_declared_) name_a_misplaced_row(result);
  // A region whose inputs are all representable is not known to be ideal from a few of them.
  if (result.identified && result.identified->bits == 0) result.identified.reset(), result.bias = {};
  return result;
}

}  // namespace sraudit
