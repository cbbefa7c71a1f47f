#pragma once

#include <memory>
#include <sraudit/adapters/kernel.hpp>

/// Packed kernels, seen as kernels with one word and one result for each element. What the kernel does wrong to its
/// arrays, the view does to its own, so that `batch` sees it. The kernel must outlive the view.
namespace sraudit {

/// The lanes of a word are a power of two, up to this.
inline constexpr int most_lanes = 32;

/// By default, the longest call of a slow kernel. It is past 4096 x 4096, where a float stops holding every index.
inline constexpr std::size_t longest_slow_call = std::size_t{17} << 20;

/// The same kernel under a signature that has the same arrays.
std::unique_ptr<Kernel> redeclared(Kernel& kernel, Signature signature);

/// Cuts up each call of more than `longest` elements. The pieces go on at their offsets, or have seeds of their own.
/// No result may belong to a whole call, as a tensor scale does.
std::unique_ptr<Kernel> in_pieces(Kernel& kernel, std::size_t longest);

/// Spreads two results to a byte out to one each.
std::unique_ptr<Kernel> unpacked(Kernel& kernel);

/// Puts each input in one slot of a group of `lanes`, and the inputs that follow it in the others. The bits of
/// `cleared` are taken out of each word. With words, calls are cut at `longest` elements, which bounds the memory.
std::unique_ptr<Kernel> slot_of(Kernel& kernel, int lanes, int slot, std::uint64_t cleared,
                                std::size_t longest = longest_slow_call);

/// Draws the word of each group from a seed, so that the tests for seeded kernels apply between slots.
std::unique_ptr<Kernel> with_drawn_words(Kernel& kernel, std::uint64_t cleared);

}  // namespace sraudit
