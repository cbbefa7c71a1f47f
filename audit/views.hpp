#pragma once

#include <sraudit/adapters/kernel.hpp>
#include <sraudit/properties/options.hpp>

namespace sraudit {

/// A kernel as probes see it: taking any flat call, with its results unpacked, and then one of its slots.
class Views {
 public:
  Views(Kernel& kernel, const Options& options, int slot);

  /// The ways to read the contract.
  std::vector<Contract> contracts;
  int lanes;
  Packing packing;
  Kernel* whole;
  Kernel* one = nullptr;

 private:
  Kernel* keep(std::unique_ptr<Kernel> view) { return views_.emplace_back(std::move(view)).get(); }
  void fit(const Options& options);

  std::vector<std::unique_ptr<Kernel>> views_;
};

/// The tensors to give a kernel that takes seconds to compile for each shape. Every tile leaves a remainder in them.
Tensors few_tensors(const Signature& signature, const Options& options, bool is_flat);

}  // namespace sraudit
