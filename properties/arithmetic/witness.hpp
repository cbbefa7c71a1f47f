#pragma once

#include <sraudit/properties/arithmetic/trials.hpp>
#include <sraudit/properties/findings/findings.hpp>

/// The parts that all findings on an operation are made of.
namespace sraudit {

/// A finding with a witness, its replay, and the extent of the trials that it touches.
Finding finding_about(const Session& session, const Trials& trials, std::size_t witness,
                      std::span<const std::size_t> touched = {}, std::optional<Source> source = {});

}  // namespace sraudit
