// One neural frame of the homeostatic reservoir. `Falandays.step`, in JAX, is its reference.
#pragma once

#include <cstdint>

// Tables hold nodes in blocks of this many, whatever the processor's vector width.
constexpr int kBlock = 16;

struct Parameters {
  float retention, threshold_mult, lrate_wmat, lrate_targ, targ_min, input_weight;
  float membrane_noise, noise_gain;
  float rectify, learn, dale, idle;  // 0 or 1
};

struct Frame {
  int n_nodes, n_inputs, slots;
  Parameters parameters;
  // [blocks]: how many slots the nodes of a block use.
  const int32_t* depths;
  // [blocks, slots, kBlock]: n_nodes in an unused slot. The top bit marks an inhibitory source.
  const int32_t* sources;
  // [n_inputs, in_spans(n_nodes) / 8]: a bit for each node that a receptor feeds, the lowest first.
  const uint8_t* inputs;
  const float* receptors;      // [n_inputs]
  const float* draws;          // [n_nodes], or null without membrane noise
  float* weights;              // [blocks, slots, kBlock]
  float* acts;                 // [n_nodes], as are the next two
  float* targets;
  float* spikes;
  int32_t* scratch;  // [scratch_size]
};

// A count of nodes, rounded up to whole spans of 64.
static constexpr int64_t in_spans(int64_t n_nodes) { return (n_nodes + 63) / 64 * 64; }

static constexpr int64_t scratch_size(int64_t n_nodes, int64_t n_inputs, int64_t slots) {
  return slots * kBlock + in_spans(n_nodes) + n_nodes + kBlock + n_inputs;
}

// frame.cpp is compiled once for each of these. They give the same bits.
void frame_portable(const Frame&);
void frame_avx2(const Frame&);
void frame_avx512(const Frame&);
