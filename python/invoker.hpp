#pragma once

#include <map>
#include <sraudit/adapters/arrays.hpp>
#include "copy.hpp"
#include "results.hpp"

namespace sraudit::python {

/// Makes Calls through a Python object with the methods `call` and `trace_write` of a `Caller`.
class Invoker {
 public:
  struct Traits {
    bool takes_strides = false;
    /// The user has declared that it overwrites its inputs.
    bool in_place = false;
    /// Its words stand for its own draws: they come flat, and it may overwrite them.
    bool owns_words = false;
  };

  Invoker(nanobind::object caller, Signature signature, Traits traits);

  /// Fills the call's results, and passes on any write to its inputs. Throws as Kernel::run does.
  void run(const Call& call);

  const nanobind::object& caller() const { return caller_; }
  const Traits& traits() const { return traits_; }
  std::string traceback_of_write() const { return write_traceback_.value_or(""); }

 private:
  Copy copy_of(const Array& input, const Call& call) const;
  std::vector<Copy> copies_of(const Call& call) const;
  nanobind::tuple frame_of(const Call& call, const std::vector<Copy>& copies) const;
  void require_rounded_in_place(const Call& call, nanobind::handle x);
  const Reader& reader(const Array& output, const std::string& dtype);

  nanobind::object caller_;
  nanobind::object call_;
  Signature signature_;
  Traits traits_;
  std::vector<Array> inputs_;
  std::vector<Array> outputs_;
  std::map<std::pair<std::size_t, std::string>, Reader> readers_;
  std::optional<std::string> write_traceback_;
  bool has_rounded_in_place_ = false;
};

}  // namespace sraudit::python
