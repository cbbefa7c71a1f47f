#include "dlpack.hpp"

#include <fmt/format.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <array>
#include <bit>
#include <vector>

namespace sraudit::python {
namespace {

namespace nb = nanobind;

/// As NumPy, ml_dtypes and PyTorch call it.
std::string name_of(nb::dlpack::dtype dtype) {
  // By DLDataTypeCode.
  static constexpr std::array names{"int{}",          "uint{}",
                                    "float{}",        "handle",
                                    "bfloat{}",       "complex{}",
                                    "bool",           "float8_e3m4",
                                    "float8_e4m3",    "float8_e4m3b11fnuz",
                                    "float8_e4m3fn",  "float8_e4m3fnuz",
                                    "float8_e5m2",    "float8_e5m2fnuz",
                                    "float8_e8m0fnu", "float6_e2m3fn",
                                    "float6_e3m2fn",  "float4_e2m1fn"};
  const std::string name = dtype.code < names.size() ? fmt::format(fmt::runtime(names.at(dtype.code)), dtype.bits)
                                                     : fmt::format("the DLPack type {}", dtype.code);
  return dtype.lanes == 1 ? name : fmt::format("{}_x{}", name, dtype.lanes);
}

/// The name of the dtype, and a copy of the elements as unsigned integers of their own size.
std::pair<std::string, nb::object> from_dlpack(const nb::ndarray<nb::ro, nb::device::cpu>& array) {
  const unsigned bits = array.dtype().bits * array.dtype().lanes;
  if (bits < 8 || bits > 64 || !std::has_single_bit(bits))
    throw std::invalid_argument(fmt::format("its elements have {} bits, and not 8, 16, 32 or 64", bits));
  const std::vector<std::size_t> shape(array.shape_ptr(), array.shape_ptr() + array.ndim());
  const nb::dlpack::dtype integers{static_cast<std::uint8_t>(nb::dlpack::dtype_code::UInt),
                                   static_cast<std::uint8_t>(bits), 1};
  nb::ndarray<nb::numpy, nb::ro> view(array.data(), shape.size(), shape.data(), {}, array.stride_ptr(), integers);
  return {name_of(array.dtype()), view.cast(nb::rv_policy::copy)};
}

}  // namespace

void bind_dlpack(nb::module_& module) { module.def("from_dlpack", from_dlpack); }

}  // namespace sraudit::python
