// Offers a frame to XLA, in the widest instructions that this processor has.
#include <vector>

#include "frame.h"
#include "xla/ffi/api/ffi.h"

namespace ffi = xla::ffi;

namespace {

using Floats = ffi::Buffer<ffi::F32>;
using Ints = ffi::Buffer<ffi::S32>;
using Bytes = ffi::Buffer<ffi::U8>;

template <class Buffer>
int64_t extent(const Buffer& buffer, int from_end) {
  return buffer.dimensions()[buffer.dimensions().size() - from_end];
}

// Any leading axes count networks. The results are the first two arguments, changed in place.
template <void (*kFrame)(const Frame&)>
ffi::Error Run(Floats, Floats, Ints depths, Ints sources, Bytes inputs, Floats parameters,
               Floats receptors, Floats draws, ffi::Result<Floats> weights,
               ffi::Result<Floats> nodes) {
  const int n_nodes = extent(*nodes, 1), n_inputs = extent(inputs, 2), slots = extent(sources, 2);
  const int64_t blocks = extent(depths, 1), table = blocks * slots * kBlock;
  const int64_t networks = depths.element_count() / blocks;
  thread_local std::vector<int32_t> scratch;
  scratch.resize(scratch_size(n_nodes, n_inputs, slots));
  for (int64_t i = 0; i < networks; ++i) {
    const Parameters& own = static_cast<const Parameters*>(parameters.untyped_data())[i];
    if (own.idle) continue;
    float* const acts = nodes->typed_data() + i * 3 * n_nodes;
    kFrame({n_nodes, n_inputs, slots, own, depths.typed_data() + i * blocks,
            sources.typed_data() + i * table, inputs.typed_data() + i * n_inputs * extent(inputs, 1),
            receptors.typed_data() + i * n_inputs,
            extent(draws, 1) ? draws.typed_data() + i * n_nodes : nullptr,
            weights->typed_data() + i * table, acts, acts + n_nodes, acts + 2 * n_nodes,
            scratch.data()});
  }
  return ffi::Error::Success();
}

auto Signature() {
  auto state = ffi::Ffi::Bind().Arg<Floats>().Arg<Floats>();
  auto wiring = std::move(state).Arg<Ints>().Arg<Ints>().Arg<Bytes>();
  return std::move(wiring).Arg<Floats>().Arg<Floats>().Arg<Floats>().Ret<Floats>().Ret<Floats>();
}

}  // namespace

XLA_FFI_DEFINE_HANDLER_SYMBOL(portable, Run<frame_portable>, Signature());
extern "C" int has_portable() { return true; }

#if defined(__x86_64__)
XLA_FFI_DEFINE_HANDLER_SYMBOL(avx2, Run<frame_avx2>, Signature());
extern "C" int has_avx2() { return __builtin_cpu_supports("avx2"); }

XLA_FFI_DEFINE_HANDLER_SYMBOL(avx512, Run<frame_avx512>, Signature());
extern "C" int has_avx512() { return __builtin_cpu_supports("avx512f"); }
#endif
