#pragma once

#include <functional>
#include <map>
#include <sraudit/adapters/arrays.hpp>
#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/run/prober.hpp>

namespace sraudit {

struct MemoryFault {
  enum Kind { past_end, before_start, changes_input, unwritten };

  Kind kind = past_end;
  std::string array;

  auto operator<=>(const MemoryFault&) const = default;
};

/// Makes the calls of any kind of kernel between canaries, to see it write where it must not or leave a result out.
class Guard {
 public:
  /// Each with the first entry at which it shows.
  using Faults = std::map<MemoryFault, std::size_t>;

  explicit Guard(const Signature& signature);

  /// `prepare` makes a call with its inputs, and `run` runs it. They are called again while a result may be unwritten.
  Faults watch(const std::function<Call()>& prepare, const std::function<void(const Call&)>& run) const;

  static bool has(const Faults& faults, MemoryFault::Kind kind);
  /// Of a fault in a call of that many elements.
  Finding finding(const MemoryFault& fault, std::size_t size) const;

 private:
  std::vector<Array> inputs_;
  std::vector<Array> results_;
  bool is_quantiser_;
};

/// Runs a call that is too long to be copied. A result that is left unwritten reads as poison, and one past the end
/// fails `batch`.
void run_between_poison(Prober& prober, const Call& call);

}  // namespace sraudit
