#pragma once

#include <functional>
#include <sraudit/sharing/checkpoint.hpp>
#include <sraudit/sharing/checkpoint_lock.hpp>
#include <sraudit/sharing/messages.hpp>

namespace sraudit {

/// Keeps the books of an audit, in the first rank's parent process, where no kernel can harm them. It answers the
/// children of all ranks, writes the checkpoint, and says how each job ended.
class Hub {
 public:
  using Send = std::function<void(int rank, const Message::Body&)>;

  /// Locks and reads the checkpoint, if one is named. The kind of kernel decides what options mean. Throws InputError.
  Hub(int ranks, const std::string& checkpoint, bool is_python, Send send);

  void begin_job(bool is_replay);
  /// Throws InputError when a rank's work does not fit the books.
  void receive(int rank, Message::Body body);
  /// To be called several times a second.
  void save_if_due();

  bool is_interrupted() const { return interrupted_; }
  /// How much was covered, if an interruption left some of a pass undone.
  const std::optional<std::string>& shortfall() const { return shortfall_; }

 private:
  void take(int rank, Loaded& loaded);
  void take(int rank, const LoadedMore& loaded);
  void take(int rank, const Claim& claim);
  void take(int rank, Ended& ended);
  /// Lets the ranks that have loaded their kernels begin, if they agree with each other and the checkpoint.
  void start();
  /// A resumed run need not load all that the earlier ones did, so those files are looked up where they were.
  void require_same_later_files() const;
  void interrupt();
  /// The book of a pass's first claim, with whatever work of the checkpoint counts for it.
  PassBook& open_book(const Claim& claim, const std::string& key);
  PassBook& book_of(int rank, const Claim& claim, const std::string& key);
  void send_totals();
  void save();

  int ranks_;
  bool is_python_;
  Send send_;
  std::optional<CheckpointLock> lock_;
  std::optional<Checkpoint> checkpoint_;
  Books books_;
  /// Among the books' later files.
  std::set<std::string> loaded_in_this_run_;
  bool is_saved_ = true;
  bool cannot_save_ = false;
  bool interrupted_ = false;
  std::optional<std::string> shortfall_;
  /// A job that ran to its end is followed by other work. One that failed is followed by the same work again.
  int jobs_completed_ = 0;

  struct Job {
    bool is_replay = false;
    bool started = false;
    std::map<int, Identity> loaded;
    /// The passes that have been claimed from.
    std::map<std::string, PassBook*> open;
    /// For each rank: the pass whose total it waits for, the units that it holds, and those that it has handed in.
    std::map<int, std::string> waiting;
    std::map<int, std::uint64_t> holding;
    std::map<int, std::uint64_t> handed_in;
  } job_;
};

}  // namespace sraudit
