#include <sraudit/properties/capture/dependence/heaps.hpp>

#include <sraudit/adapters/mix.hpp>

namespace sraudit {

void RowHeaps::add(const CapturedCalls::Element& row) {
  constexpr std::size_t part = 1024;
  const std::uint64_t calls = row.call != 0 ? row.call / 8 : mix(row.seed / 8) + (row.offset >> 16);
  Heap& heap = heaps_.at(mix(mix(~calls) + (row.index >> 16)) % count);
  heap.latest.push_back(row);
  if (heap.latest.size() < part) return;
  heap.parts.push_back(spool_.place());
  spool_.put(heap.latest);
  heap.latest.clear();
}

void RowHeaps::move_heap(std::size_t number, CapturedCalls& calls) {
  Heap heap = std::move(heaps_.at(number));
  for (;; heap.parts.pop_back()) {
    for (const CapturedCalls::Element& row : heap.latest) calls.add(row);
    if (heap.parts.empty()) return;
    spool_.rewind(heap.parts.back());
    spool_.get(heap.latest);
  }
}

}  // namespace sraudit
