#pragma once

#include <functional>
#include <span>
#include <sraudit/request/request.hpp>

/// The one table of an audit's options. The command, suites, the C++ front and Python's keywords all come from it.
namespace sraudit {

struct OptionSpec {
  /// The commands choose their options by these.
  enum class Topic { kernel, signature, contract, run, arithmetic, quantiser };
  /// The kinds of kernel. A cast with --intermediate is an operation.
  enum Kinds : unsigned { casts = 1, operations = 2, given_scales = 4, blocks = 8, all = 15 };

  /// How a value reaches the request. Both are null where several options are read together.
  struct Field {
    std::function<void(const Arguments&, const std::string& option, AuditRequest&)> read;
    /// Whether it differs from the default. Null for what is no part of the Options.
    std::function<bool(const Options&)> is_set;
    /// The values that it takes, if they are a few words.
    std::vector<std::string_view> words;
  };

  Topic topic;
  Option option;
  Field field;
  unsigned kinds = all;
  /// On another kind it would go untested, which is more than having no effect.
  bool is_demand = false;
};

/// In the order in which they are read.
std::span<const OptionSpec> option_table();

}  // namespace sraudit
