#pragma once

#include <sraudit/adapters/files/capture_spool.hpp>
#include <sraudit/properties/capture/dependence/calls.hpp>

namespace sraudit {

/// Rows that come in no order wait in a temporary file, sorted into heaps. Near calls and near indices share a heap,
/// and no result decides which. Throws InputError.
class RowHeaps {
 public:
  static constexpr std::size_t count = 128;

  void add(const CapturedCalls::Element& row);
  /// No row may be added after this.
  void move_heap(std::size_t number, CapturedCalls& calls);

 private:
  struct Heap {
    std::vector<CapturedCalls::Element> latest;
    /// Where its earlier rows are in the file.
    std::vector<long> parts;
  };

  std::array<Heap, count> heaps_;
  Spool spool_{"its rows", "sort them by call and index"};
};

}  // namespace sraudit
