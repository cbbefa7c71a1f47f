#include <sraudit/supervisor/child_host.hpp>

#include <fmt/format.h>
#include <sraudit/oracle/input_error.hpp>
#include <sraudit/sharing/hub.hpp>
#include <sraudit/sharing/ranks.hpp>
#include <sraudit/supervisor/child.hpp>
#include <sraudit/supervisor/interruption.hpp>

namespace sraudit {

/// Passes messages between this rank's child and the hub, which is here or on rank 0.
class ChildHost::State {
 public:
  State(KernelRequest request, Launch::Opener open, double timeout, Sharing sharing)
      : request_(std::move(request)), open_(std::move(open)), timeout_(timeout), ranks_(sharing.ranks) {
    if (ranks_ != nullptr || !sharing.checkpoint.empty()) options_ = std::move(sharing.options);
    if (own_rank() != 0) return;
    hub_.emplace(ranks_ == nullptr ? 1 : ranks_->count(), sharing.checkpoint, names_python_kernel(request_.name),
                 [this](int rank, const Message::Body& body) { rank == 0 ? from_hub(body) : send(rank, body); });
  }

  Ending run(const Job& job, bool is_replay) {
    begin(job, is_replay);
    for (step(is_replay); !ended_; step(is_replay)) {
      pollfd others = ranks_ == nullptr ? pollfd{-1} : ranks_->channel().events();
      if (child_) {
        child_->await(others);
      } else {
        poll(&others, 1, 50);
      }
    }
    if (!is_replay) {
      seconds_per_evaluation_ = child_->seconds_per_evaluation();
      failed_rank_ = ended_->rank;
    }
    child_.reset();
    if (ranks_ != nullptr) ranks_->channel().flush();

    if (!ended_->error.empty() && !hub_) throw Dismissed{};
    if (!ended_->error.empty()) throw InputError(ended_->error);
    return {ended_->part, ended_->failure, ended_->calls, ended_->hung};
  }

  std::optional<std::string> shortfall() const {
    if (hub_ && hub_->shortfall()) return hub_->shortfall();
    return halted_ ? std::optional("only some of the planned probes were run") : std::nullopt;
  }

 private:
  /// After an interruption the long passes stop at once, and the audit has this long to confirm what they found.
  static constexpr std::chrono::seconds time_to_confirm{3};
  static constexpr std::chrono::seconds time_to_report{5};

  int own_rank() const { return ranks_ == nullptr ? 0 : ranks_->own(); }

  void begin(const Job& job, bool is_replay) {
    ++job_;
    ended_.reset();
    interrupted_at_.reset();
    workspace_.reset();
    if (hub_) hub_->begin_job(is_replay);
    if (is_replay && own_rank() != failed_rank_) return;
    child_.emplace(Child::Task{request_, open_, job, workspace_, is_replay ? std::nullopt : options_, timeout_,
                               is_replay ? std::optional(seconds_per_evaluation_) : std::nullopt});
  }

  void step(bool is_replay) {
    // A replay is short, and a failure would be lost without it.
    if (!is_replay) heed_interruption();
    while (auto body = child_ && !ended_ ? child_->next() : std::nullopt) {
      // A program that the kernel started may have died of the same signal.
      auto* ended = std::get_if<Ended>(&*body);
      if (ended != nullptr && !is_replay && !ended->failure.empty() && (interrupted_at_ || interruption() != 0)) {
        heed_interruption();
        *ended = last_published();
      }
      to_hub(std::move(*body));
    }
    while (const auto frame = ranks_ != nullptr && !ended_ ? ranks_->channel().receive() : std::nullopt) take(*frame);
    if (!ended_ && ranks_ != nullptr && !ranks_->channel().is_open()) {
      if (!hub_) throw Dismissed{};
      if (is_replay) throw InputError("the other ranks have gone");
      if (!hub_->is_interrupted()) to_hub(Interrupted{});
    }
    if (hub_) hub_->save_if_due();
  }

  void heed_interruption() {
    const auto now = std::chrono::steady_clock::now();
    if (!interrupted_at_ && (interruption() != 0 || (hub_ && hub_->is_interrupted()))) {
      interrupted_at_ = now;
      to_hub(Interrupted{interruption()});
      workspace_.progress().halt = Workspace::Halt::passes;
    }
    if (!interrupted_at_ || now - *interrupted_at_ < time_to_confirm) return;
    workspace_.progress().halt = Workspace::Halt::all;
    halted_ = true;
    // A later job is waited for until it has a result, or the findings of the earlier ones would be lost.
    const bool can_end = hub_ && !ended_ && (job_ == 1 || child_->published());
    if (can_end && now - *interrupted_at_ >= time_to_report) to_hub(last_published());
  }

  /// The ending of a job that is given up.
  Ended last_published() {
    halted_ = true;
    const std::optional<Part>& part = child_->published();
    return {.part = part, .error = part ? "" : "interrupted before the audit began"};
  }

  void take(const Channel::Frame& frame) {
    if (frame.bytes.empty()) {
      if (!hub_) throw Dismissed{};
      throw InputError(fmt::format("rank {} has left the audit", frame.peer));
    }
    Message message = decode_message(frame.bytes);
    if (message.job != job_) return;
    hub_ ? hub_->receive(frame.peer, std::move(message.body)) : from_hub(message.body);
  }

  void send(int rank, const Message::Body& body) { ranks_->channel().send({rank, encode(Message{job_, body})}); }
  void to_hub(Message::Body body) { hub_ ? hub_->receive(0, std::move(body)) : send(0, body); }

  void from_hub(const Message::Body& body) {
    if (const auto* ended = std::get_if<Ended>(&body)) {
      ended_ = *ended;
    } else {
      child_->answer(body);
    }
  }

  KernelRequest request_;
  Launch::Opener open_;
  double timeout_;
  Ranks* ranks_;
  std::optional<Identity> options_;
  Workspace workspace_;
  std::optional<Hub> hub_;

  int job_ = 0;
  std::optional<Child> child_;
  std::optional<Ended> ended_;
  std::optional<std::chrono::steady_clock::time_point> interrupted_at_;
  bool halted_ = false;
  /// Of the last job that was no replay.
  double seconds_per_evaluation_ = 0;
  int failed_rank_ = 0;
};

ChildHost::ChildHost(KernelRequest request, Launch::Opener open, double timeout, Sharing sharing)
    : state_(std::make_unique<State>(std::move(request), std::move(open), timeout, std::move(sharing))) {}

ChildHost::~ChildHost() = default;

Host::Ending ChildHost::run(const Job& job, bool is_replay) { return state_->run(job, is_replay); }

std::optional<std::string> ChildHost::shortfall() const { return state_->shortfall(); }

}  // namespace sraudit
