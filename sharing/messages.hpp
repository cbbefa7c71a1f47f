#pragma once

#include <sraudit/properties/exhaustive/pass_book.hpp>
#include <sraudit/properties/ledger/scorecard.hpp>
#include <sraudit/properties/run/workspace.hpp>
#include <sraudit/sharing/identity.hpp>
#include <variant>

/// What the processes of one audit tell each other, and its form in bytes. That form follows the members of these
/// types, so only the same build can read it.
namespace sraudit {

/// A child has opened its kernel. It gets this back when all ranks have, and they agree.
struct Loaded {
  Identity identity;
};

/// A child's kernel has loaded more code as it ran. It gets a Loaded back, and only then hands in work.
struct LoadedMore {
  LoadedFiles files;
};

struct Published {
  Part part;
};

/// How a job ended on one rank. The ending that counts is sent on to every rank, so that all go on alike.
struct Ended {
  /// As in Host::Ending.
  std::string failure;
  std::vector<SavedCall> calls;
  std::optional<Part> part;
  /// Why the audit cannot run.
  std::string error;
  int rank = 0;
  bool hung = false;
};

/// A rank was told to stop.
struct Interrupted {
  int signal = 0;
};

struct Message {
  using Body = std::variant<Loaded, LoadedMore, Published, Claim, Grant, Ended, Interrupted>;

  /// Jobs are numbered alike on all ranks, so that a message which outlives its job is known.
  int job = 0;
  Body body;
};

struct AuditRequest;

std::string encode(const Message& message);
/// Throws std::runtime_error for bytes that `encode` cannot have made.
Message decode_message(std::string_view bytes);

/// Two requests have the same bytes when all their members are equal.
std::string encode(const AuditRequest& request);

}  // namespace sraudit
