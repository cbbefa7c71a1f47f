#pragma once

#include <sraudit/adapters/kernel.hpp>

/// What a kernel was loaded from, and what it runs on.
namespace sraudit {

/// Notes this thread's floating-point modes, once the kernel is loaded and before it has run. The kernel's file is
/// then hashed anew, once.
void note_loaded_modes();
/// The modes at the start, after loading and now, under their keys in a result's provenance.
std::map<std::string, std::string> floating_point_history();

/// The SHA-256 of a kernel's or a capture's file. A command may name several, which are then told apart.
std::string hashes_of(const std::string& name, bool is_capture);
/// The hash that the kernel had when its audit began: its file may be rebuilt during a long one.
const std::string& hash_as_loaded(const Kernel& kernel);

std::string processor();

}  // namespace sraudit
