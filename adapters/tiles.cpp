#include <sraudit/adapters/tiles.hpp>

#include <cstring>
#include <numeric>
#include <sraudit/adapters/arrays.hpp>
#include <sraudit/adapters/quantiser_shape.hpp>
#include <sraudit/adapters/view.hpp>
#include <sraudit/oracle/input_error.hpp>

namespace sraudit {
namespace {

/// The matrix that holds that many blocks. Unless its shape is fixed it is as narrow as it may be, since one that is
/// one tile wide needs no copy.
Tensor matrix_for(const Shape& shape, std::size_t multiple_of, std::size_t blocks) {
  if (shape.tensors.kind == Tensors::Kind::fixed) return Tensor::of(shape.tensors.extents);
  const Port& scales = shape.results.front();
  const auto [height, width] = scales.tile;
  if (width == Port::whole_axis) return Tensor::of({blocks, scales.sharing});
  if (height == Port::whole_axis)
    return Tensor::of({scales.sharing, (blocks + multiple_of - 1) / multiple_of * multiple_of});
  const std::size_t across = std::lcm(width, multiple_of) / width;
  return Tensor::of({(blocks + across - 1) / across * height, across * width});
}

Tiling tiling_for(const Shape& shape, const Tensor& tensor) {
  return {shape.results.front().tile, tensor.rows(), tensor.columns()};
}

Signature tiled_signature(Signature seen, std::size_t multiple_of) {
  Shape& shape = seen.shape;
  const bool is_fixed = shape.tensors.kind == Tensors::Kind::fixed;
  for (Port& port : shape.results) {
    if (port.tile[0] != 0 && is_fixed) {
      const Tensor tensor = Tensor::of(shape.tensors.extents);
      const Tiling tiling(port.tile, tensor.rows(), tensor.columns());
      port.sharing = tiling.height() * tiling.width();
    } else if (port.tile[1] == Port::whole_axis) {
      port.sharing = std::lcm(port.sharing, multiple_of);
    }
  }
  const quantiser::Scheme scheme = quantiser::Scheme::of(seen);
  const std::size_t columns = matrix_for(shape, multiple_of, 1).columns();
  require(scheme.second != quantiser::Second::columns || columns == scheme.block,
          "with --second-output columns, the rows of x are one block long: change --shape or --multiple-of");
  // An offset counts the elements of the matrix.
  if (!tiles_keep_order(seen, multiple_of) || columns % tiling_for(shape, Tensor::of({1, columns})).width() != 0)
    seen.randomness.has_offset = false;
  return seen;
}

class InTiles final : public View {
 public:
  InTiles(Kernel& kernel, std::size_t multiple_of)
      : View(kernel, tiled_signature(kernel.signature(), multiple_of)),
        multiple_of_(multiple_of),
        block_(signature().shape.results.front().sharing),
        keeps_order_(tiles_keep_order(signature(), multiple_of)),
        arrays_(inputs_of(signature())) {
    std::ranges::copy(outputs_of(signature()), std::back_inserter(arrays_));
    // These are the whole call's.
    std::erase_if(arrays_, [](const Array& array) { return array.port.sharing == 0; });
  }

  void run(const Call& call) override {
    if (call.tensor.is_set) return kernel_.run(call);
    const std::size_t blocks = call.size / block_;
    Call inner = call;
    inner.tensor = matrix_for(signature().shape, multiple_of_, blocks);
    inner.size = inner.tensor.size();
    if (call.padding_limit == call.size) inner.padding_limit = inner.size;
    if (keeps_order_ && inner.size == call.size) return kernel_.run(inner);

    thread_local std::array<FencedArray, 7> stores;
    thread_local std::vector<std::byte> before;
    const Tiling tiling = tiling_for(signature().shape, inner.tensor);
    for (std::size_t i = 0; i < arrays_.size(); ++i) {
      const Array& array = arrays_[i];
      const Column own = array.in(inner) = stores.at(i).reserve(array.of(call), array.length(inner));
      // Copies of one input fill the rest, so that the call has no input that it did not have before.
      with_width(own.width, [&]<class T>(T) {
        if (inner.size > call.size) std::fill_n(own.as<T>(), array.length(inner), *array.of(call).as<T>());
      });
      // Results go in too, so that one which is left unwritten stays so.
      pair_up(array, tiling, blocks, array.of(call), own, [](auto flat, auto& tiled) { tiled = flat; });
    }
    before.assign(inner.x().data, inner.x().data + inner.size * inner.x().width);
    kernel_.run(inner);
    if (std::memcmp(before.data(), inner.x().data, before.size()) != 0) call.x().set(0, ~call.x().get(0));
    for (std::size_t i = 0; i < arrays_.size(); ++i) {
      const Array& array = arrays_[i];
      if (array.role == Array::Role::result)
        pair_up(array, tiling, blocks, array.of(call), array.of(inner), [](auto& flat, auto tiled) { flat = tiled; });
      stores.at(i).pass_damage(array.of(call), array.length(call));
    }
  }

 private:
  /// Calls visit(entry of the flat call, entry of the matrix) for all the entries of the blocks.
  template <class Visit>
  static void pair_up(const Array& array, const Tiling& tiling, std::size_t blocks, Column flat, Column tiled,
                      Visit visit) {
    with_width(flat.width, [&]<class T>(T) {
      T* next = flat.as<T>();
      for (std::size_t block = 0; block < blocks; ++block) {
        const std::size_t number = tiling.whole_tile(block);
        if (array.port.tile[0] != 0) {
          visit(*next++, tiled.as<T>()[number]);
          continue;
        }
        const Tiling::Tile tile = tiling[number];
        const std::size_t width = tile.width / array.port.sharing;
        const std::size_t pitch = tile.pitch / array.port.sharing;
        T* const first = tiled.as<T>() + tile.first / array.port.sharing;
        for (std::size_t row = 0; row < tile.height; ++row) {
          for (T& entry : std::span(first + row * pitch, width)) visit(*next++, entry);
        }
      }
    });
  }

  std::size_t multiple_of_;
  std::size_t block_;
  bool keeps_order_;
  std::vector<Array> arrays_;
};

}  // namespace

std::unique_ptr<Kernel> in_tiles(Kernel& kernel, std::size_t multiple_of) {
  return std::make_unique<InTiles>(kernel, std::max<std::size_t>(multiple_of, 1));
}

bool tiles_keep_order(const Signature& signature, std::size_t multiple_of) {
  const Tiling tiling = tiling_for(signature.shape, matrix_for(signature.shape, multiple_of, 2));
  return tiling.height() == 1 || tiling.across() == 1;
}

}  // namespace sraudit
