// oneDNN rounds stochastically only as it stores a primitive's result, so this multiplies a column by the matrix [1].
// c++ -O2 -shared -fPIC onednn_cast.cpp -ldnnl -o libonednn_cast.so

#include <cstddef>
#include <cstdint>
#include <oneapi/dnnl/dnnl.hpp>

namespace {

using Type = dnnl::memory::data_type;

int cast(std::size_t n, float* x, std::uint32_t seed, void* y, Type type) {
  static const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
  const auto column = [](std::size_t rows, Type element, void* data) {
    return dnnl::memory({{static_cast<dnnl::memory::dim>(rows), 1}, element, dnnl::memory::format_tag::ab}, cpu, data);
  };
  float one = 1;
  const dnnl::memory source = column(n, Type::f32, x);
  const dnnl::memory weight = column(1, Type::f32, &one);
  const dnnl::memory result = column(n, type, y);
  dnnl::primitive_attr attributes;
  attributes.set_rounding_mode(DNNL_ARG_DST, dnnl::rounding_mode::stochastic);
  dnnl::stream stream(cpu);
  dnnl::matmul({cpu, source.get_desc(), weight.get_desc(), result.get_desc(), attributes})
      .execute(stream, {{DNNL_ARG_SRC, source},
                        {DNNL_ARG_WEIGHTS, weight},
                        {DNNL_ARG_DST, result},
                        {DNNL_ARG_ATTR_ROUNDING_SEED, column(1, Type::s32, &seed)}});
  stream.wait();
  return 0;
}

}  // namespace

extern "C" int to_bfloat16(std::size_t n, float* x, std::uint64_t seed, std::uint16_t* y) {
  return cast(n, x, static_cast<std::uint32_t>(seed), y, Type::bf16);
}

extern "C" int to_e5m2(std::size_t n, float* x, std::uint64_t seed, std::uint8_t* y) {
  return cast(n, x, static_cast<std::uint32_t>(seed), y, Type::f8_e5m2);
}
