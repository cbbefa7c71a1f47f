#include <sraudit/properties/exhaustive/pass.hpp>

#include <fmt/format.h>
#include <chrono>
#include <future>
#include <mutex>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/exhaustive/pass_plan.hpp>
#include <utility>

namespace sraudit {
namespace {

using Clock = std::chrono::steady_clock;
/// How long work stays with a thread, and how long a grant should last.
constexpr std::chrono::milliseconds claim_interval(400);

thread_local int this_thread = 0;

class OwnBook final : public Coordinator {
 public:
  OwnBook() : Coordinator(false) {}

  Grant answer(const Claim& claim) override {
    book_.plan = claim.plan;
    Grant grant = book_.answer(claim, 1);
    if (claim.is_last) grant.total = std::move(book_.done);
    return grant;
  }

 private:
  PassBook book_;
};

Claim first_claim(CastSession& session, const Pass& pass, Coordinator& coordinator) {
  Claim claim{fmt::format("{} {}", pass.name, coordinator.begin_pass(pass.name)),
              {std::string(pass.name), pass.units, static_cast<std::uint64_t>(pass.cases)}};
  for (const Area& area : session.avoided) claim.key += ", without " + area.name();
  if (coordinator.compares()) {
    claim.plan_in_format_2 = plan_in_format_2(session, pass, claim.plan);
    claim.plan = with_digests(session, pass, claim.plan);
  }
  return claim;
}

/// Claims units for the threads of one process, and hands in what they did.
class Dispatch {
 public:
  Dispatch(CastSession& session, const Pass& pass, Coordinator& coordinator)
      : session_(session),
        pass_(pass),
        coordinator_(coordinator),
        threads_(std::min(session.threads, pass.most_threads)),
        claim_(first_claim(session, pass, coordinator)),
        wanted_(threads_),
        not_own_(session.workspace.progress().elsewhere) {}

  Share run() {
    const std::uint64_t planned = session_.evaluations() + static_cast<std::uint64_t>(pass_.cost);
    refill();
    session_.workspace.progress().planned = planned;
    std::vector<std::future<void>> others = start_others();
    work(0);
    for (std::future<void>& other : others) other.get();
    claim_.is_last = true;
    Share total = exchange(0).total;
    total.threaded = total.threaded || abandoned_.threaded;
    total.observed.merge(abandoned_.observed);
    return total;
  }

 private:
  /// None begins before all have started, so a lack of memory shows here and not inside the kernel.
  std::vector<std::future<void>> start_others() {
    std::vector<std::future<void>> others;
    const std::scoped_lock lock(mutex_);
    const bool was_stopped = std::exchange(stopped_, true);
    for (int thread = 1; thread < threads_; ++thread) {
      try {
        others.push_back(std::async(std::launch::async, [this, thread] { work(this_thread = thread); }));
      } catch (const std::system_error& error) {
        throw std::system_error(error.code(), fmt::format("cannot start thread {} of {}", thread + 1, threads_));
      }
    }
    stopped_ = was_stopped;
    return others;
  }

  void work(int thread) try {
    Runner runner(session_.kernel, session_.workspace, thread, Workspace::Halt::passes);
    if (session_.runner.protects_inputs()) runner.protect_inputs();
    const std::atomic<std::uint64_t>& evaluations = session_.workspace.thread_state(thread).evaluations;
    std::optional<std::uint64_t> unit = next();
    const std::unique_ptr<Worker> worker = unit ? pass_.make_worker() : nullptr;
    while (unit) {
      Share share{.evaluations = evaluations, .threaded = threads_ > 1};
      try {
        for (const auto end = Clock::now() + claim_interval; unit; unit = next()) {
          share.cases += worker->run(runner, *unit);
          share.units.add({*unit, *unit + 1});
          if (Clock::now() > end) break;
        }
      } catch (const OutOfBudget&) {
        if (session_.workspace.progress().halt == Workspace::Halt::none) throw;
        // What an unfinished unit showed is true, and belongs in this report. It must not be saved, as a later run
        // will count the unit again.
        const std::scoped_lock lock(mutex_);
        abandoned_.merge({.threaded = share.threaded, .observed = worker->take()});
        return;
      }
      share.evaluations = evaluations - share.evaluations;
      share.observed = worker->take();
      hand_in(share);
      unit = next();
    }
  } catch (...) {
    const std::scoped_lock lock(mutex_);
    stopped_ = true;
    throw;
  }

  std::optional<std::uint64_t> next() {
    const std::scoped_lock lock(mutex_);
    if (granted_.size() == 0 && !exhausted_ && !stopped_) refill();
    return granted_.size() == 0 || stopped_ ? std::nullopt : std::optional(granted_.first++);
  }

  void hand_in(const Share& share) {
    const std::scoped_lock lock(mutex_);
    claim_.done.merge(share);
    if (Clock::now() - last_claim_ > claim_interval / 2) exchange(0);
  }

  void refill() {
    const auto lasted = Clock::now() - last_refill_;
    if (lasted < claim_interval / 2) wanted_ = std::min(2 * wanted_, pass_.units);
    if (lasted > 2 * claim_interval) wanted_ = std::max<std::uint64_t>(wanted_ / 2, threads_);
    granted_ = exchange(wanted_).units;
    exhausted_ = granted_.size() == 0;
    last_refill_ = Clock::now();
  }

  Grant exchange(std::uint64_t wanted) {
    claim_.wanted = wanted;
    Grant grant = coordinator_.answer(claim_);
    not_own_ -= std::exchange(claim_.done, {}).evaluations;
    session_.workspace.progress().elsewhere = not_own_ + grant.evaluations;
    stopped_ = stopped_ || grant.stop;
    last_claim_ = Clock::now();
    return grant;
  }

  CastSession& session_;
  const Pass& pass_;
  Coordinator& coordinator_;
  int threads_;
  std::mutex mutex_;
  /// It gathers work until it is sent.
  Claim claim_;
  Share abandoned_;
  UnitRange granted_;
  std::uint64_t wanted_;
  /// The evaluations made elsewhere before this pass, less those that this process has handed in, modulo 2^64.
  std::uint64_t not_own_;
  Clock::time_point last_claim_;
  Clock::time_point last_refill_;
  bool exhausted_ = false;
  bool stopped_ = false;
};

}  // namespace

int thread_of_pass() { return this_thread; }

Observations run_pass(CastSession& session, const Pass& pass) {
  if (pass.units == 0 || session.card.cut_short) return {};
  if (pass.cost > session.remaining()) throw OutOfBudget{};
  OwnBook own;
  Share total = Dispatch(session, pass, Coordinator::of_process != nullptr ? *Coordinator::of_process : own).run();
  session.threaded = session.threaded || total.threaded;
  session.card.cut_short = total.units.first_missing(pass.units).size() > 0;
  if (session.card.cut_short) return std::move(total.observed);

  if (total.units.size() != pass.units || total.cases != pass.cases) {
    throw std::logic_error(fmt::format("the {} ran {} cases where {} were planned, so there is no verdict", pass.name,
                                       count_text(total.cases), count_text(pass.cases)));
  }
  if (session.options.effort >= Effort::sweep) {
    session.card.facts.push_back(
        {"coverage",
         fmt::format("the {} has {} of {} work units, none of them twice, and they hold all its {} cases", pass.name,
                     count_text(total.units.size()), count_text(pass.units), count_text(total.cases)),
         std::to_string(total.cases)});
  }
  return std::move(total.observed);
}

}  // namespace sraudit
