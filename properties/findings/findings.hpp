#pragma once

#include <sraudit/properties/run/session.hpp>

/// The parts that findings of all checks are made of.
namespace sraudit {

Witness witness_of(const Session& session, const Probe& probe);
/// With the word, or the seed and the place in the call, that gave a result.
Witness witness_of(const Session& session, const Probe& probe, const Source& source);
/// The same for the operands of an operation.
Witness witness_of(const Session& session, std::span<const Code> operands, std::optional<Source> source = {});

/// "x = 5.09375 (0x40a3)".
std::string name_input(const Session& session, const Probe& probe);
/// "6 (0x46)".
std::string name_result(const Session& session, Code y);
/// "with the word 0x3", "with the seed 0x1f at index 5", or "at index 5".
std::string name_source(const Session& session, const Source& source);

/// "for 0 of 8 words", or "in 12 of 4,096 fresh draws" with the interval.
std::string describe_frequency(const Session& session, const Measurement& input);

/// The command that audits just this input, or with a source just that word. Empty when there is no command line.
std::string replay_of(const Session& session, const Probe& probe, std::optional<Source> source = {});

/// Says which stretches a finding touches, and what share of all inputs they hold.
void set_extent(const Session& session, CheckId id, std::span<const std::size_t> stretches, Finding& finding);

/// The flag that declares the flush that the kernel was seen to make, if it is not declared already.
std::string flush_flag(const Session& session);

/// A check's verdict from its status, with findings from the ledger added to its own.
Check conclude(const Session& session, CheckId id, std::vector<Finding> findings = {}, std::string summary = {},
               bool fails_with_another = false);

/// Fails a check for a cause that another's finding names, with a summary that says which.
void fail_with_another(Status& status, std::string summary);

}  // namespace sraudit
