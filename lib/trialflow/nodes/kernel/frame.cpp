// A lane of a vector is a node, and each node adds its inputs up in one fixed order, so the width
// of a vector changes no result. That also needs -ffp-contract=off.
#include "frame.h"

#include "vectors.h"

namespace {

constexpr int kVectors = kBlock / kLanes;
constexpr int32_t kSignBit = INT32_MIN;

template <bool kDale>
Floats signed_by(Ints sources, Floats values) {
  return kDale ? (Floats)((Ints)values ^ (sources & kSignBit)) : values;
}

// Which sources fired, from a table with a word for each node. It serves any number of nodes.
struct Table {
  const int32_t* fired;

  Mask operator()(Ints sources) const { return look_up(fired, sources & ~kSignBit); }
};

#if defined(__AVX2__)
// The same from a bit for each node, held in registers, which is several times as quick.
template <int kRegisters>
struct Bits {
  static constexpr int kNodes = 32 * kLanes * kRegisters;
  Ints low, high;

  Bits(const int32_t* fired, int n_nodes) {
    uint8_t bytes[2 * sizeof(Ints)] = {};
    for (int node = 0; node < n_nodes; node += 8) {
      bytes[node / 8] = _mm256_movemask_ps(load<__m256>(fired + node));
    }
    low = load<Ints>(bytes), high = load<Ints>(bytes + sizeof(Ints));
  }

  Mask operator()(Ints sources) const {
    const Ints at = sources >> 5;
    return has_bit(kRegisters == 1 ? word_at(at, low) : word_at(at, low, high), sources);
  }
};
#endif

// What the receptors give to each node. Four sums grow at once, since an addition takes a while.
void sense(const Frame f, int32_t* active, float* sensory) {
  const int64_t row_bytes = in_spans(f.n_nodes) / 8;
  int n_active = 0;
  for (int receptor = 0; receptor < f.n_inputs; ++receptor) {
    active[n_active] = receptor;
    n_active += f.receptors[receptor] != 0;
  }
  for (int node = 0; node < f.n_nodes; node += 4 * kLanes) {
    Floats sums[4] = {};
    for (int i = 0; i < n_active; ++i) {
      const Floats drive = splat(f.receptors[active[i]] * f.parameters.input_weight);
      const uint8_t* const bits = f.inputs + active[i] * row_bytes + node / 8;
      for (int v = 0; v < 4; ++v) sums[v] = add_where(mask_of_bits(bits, v), sums[v], drive);
    }
    for (int v = 0; v < 4; ++v) store(sensory + node + v * kLanes, sums[v]);
  }
}

// Integrates, fires and adapts the nodes from `node` on. Returns what an active synapse gives up.
[[gnu::always_inline]] inline Floats fire(const Frame& f, int node, Floats sensory,
                                          Floats recurrent, Ints arrivals) {
  const Parameters& p = f.parameters;
  const int left = f.n_nodes - node;
  const Floats targets = load_some(f.targets + node, left);
  const Floats threshold = p.threshold_mult * targets;
  Floats acts = p.retention * load_some(f.acts + node, left) + sensory + recurrent;
  if (f.draws) {
    const Floats size = p.membrane_noise + p.noise_gain * at_least(threshold - acts, 0);
    acts += size * load_some(f.draws + node, left);
  }
  if (p.rectify) acts = at_least(acts, 0);
  const Floats spikes = (Floats)((acts >= threshold) & (Ints)splat(1));
  acts -= spikes * threshold;
  store_some(f.acts + node, acts, left);
  store_some(f.spikes + node, spikes, left);
  const Floats error = acts - targets;
  if (p.learn) {
    store_some(f.targets + node, at_least(targets + p.lrate_targ * error, p.targ_min), left);
  }
  return error / at_least(__builtin_convertvector(arrivals, Floats), 1) * p.lrate_wmat;
}

// `f` is a copy, so that the compiler can see that no store changes it.
template <bool kDale, class Lookup>
void run_blocks(const Frame f, const Lookup fired, const float* sensory) {
  char* const arrived = (char*)f.scratch;
  for (int64_t block = 0; block * kBlock < f.n_nodes; ++block) {
    const int32_t* const sources = f.sources + block * f.slots * kBlock;
    float* const weights = f.weights + block * f.slots * kBlock;
    const int64_t end = f.depths[block] * kVectors;
    Floats recurrent[kVectors] = {}, shares[kVectors] = {};
    Ints arrivals[kVectors] = {};

    for (int64_t row = 0; row < end; row += kVectors) {
      for (int v = 0; v < kVectors; ++v) {
        const Ints from = load<Ints>(sources + (row + v) * kLanes);
        const Floats weight = load<Floats>(weights + (row + v) * kLanes);
        const Mask mask = fired(from);
        recurrent[v] = add_where(mask, recurrent[v], signed_by<kDale>(from, weight));
        arrivals[v] = count_where(mask, arrivals[v]);
        store(arrived + (row + v) * sizeof mask, mask);
      }
    }
    for (int v = 0; v < kVectors; ++v) {
      const int node = block * kBlock + v * kLanes;
      if (node >= f.n_nodes) break;
      shares[v] = fire(f, node, load<Floats>(sensory + node), recurrent[v], arrivals[v]);
    }
    if (!f.parameters.learn) continue;
    for (int64_t row = 0; row < end; row += kVectors) {
      for (int v = 0; v < kVectors; ++v) {
        float* const at = weights + (row + v) * kLanes;
        const Mask mask = load<Mask>(arrived + (row + v) * sizeof mask);
        const Floats share = signed_by<kDale>(load<Ints>(sources + (row + v) * kLanes), shares[v]);
        const Floats learnt = subtract_where(mask, load<Floats>(at), share);
        store(at, kDale ? at_least(learnt, 0) : learnt);
      }
    }
  }
}

template <class Lookup>
void run(const Frame& f, const Lookup fired, const float* sensory) {
  f.parameters.dale ? run_blocks<true>(f, fired, sensory) : run_blocks<false>(f, fired, sensory);
}

}  // namespace

void FRAME(const Frame& f) {
  const int n_nodes = f.n_nodes;
  float* const sensory = (float*)f.scratch + f.slots * kBlock;
  int32_t* const fired = (int32_t*)sensory + in_spans(n_nodes);
  // It runs one past the last node, which unused slots read.
  for (int node = 0; node <= n_nodes; node += kLanes) {
    store(fired + node, load_some(f.spikes + node, n_nodes - node) != 0);
  }
  sense(f, fired + n_nodes + kBlock, sensory);
#if defined(__AVX2__)
  if (n_nodes < Bits<1>::kNodes) return run(f, Bits<1>(fired, n_nodes), sensory);
  if (n_nodes < Bits<2>::kNodes) return run(f, Bits<2>(fired, n_nodes), sensory);
#endif
  run(f, Table{fired}, sensory);
}
