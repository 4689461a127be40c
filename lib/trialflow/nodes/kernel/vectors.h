// Vectors and masks, in the instructions that the including file is compiled for.
#pragma once

#include <cstdint>
#include <cstring>

#if defined(__AVX2__)
#include <immintrin.h>
#endif

// Nothing here may be shared between the builds: the linker would keep any one of its copies.
namespace {

#if defined(__AVX512F__)
constexpr int kLanes = 16;
#elif defined(__AVX2__)
constexpr int kLanes = 8;
#else
constexpr int kLanes = 4;
#endif

typedef float Floats __attribute__((vector_size(4 * kLanes)));
typedef int32_t Ints __attribute__((vector_size(4 * kLanes)));

template <class Vector>
Vector load(const void* from) {
  Vector vector;
  memcpy(&vector, from, sizeof vector);
  return vector;
}

template <class Vector>
void store(void* to, Vector vector) {
  memcpy(to, &vector, sizeof vector);
}

// At the end of an array, these touch only the `count` values that are left.
Floats load_some(const float* from, int count) {
  if (count >= kLanes) return load<Floats>(from);
  Floats vector = {};
  memcpy(&vector, from, 4 * count);
  return vector;
}

void store_some(float* to, Floats vector, int count) {
  if (count >= kLanes) return store(to, vector);
  memcpy(to, &vector, 4 * count);
}

Floats splat(float value) { return value - Floats{}; }

// It keeps a NaN, as JAX's maximum does, so that a network which diverges is seen to.
Floats at_least(Floats values, float least) {
  const Ints low = values < least;
  return (Floats)((~low & (Ints)values) | (low & (Ints)splat(least)));
}

#if defined(__AVX512F__)

using Mask = __mmask16;

// The mask of the `vector`th vector, from a bit for each lane.
Mask mask_of_bits(const uint8_t* bits, int vector) { return load<Mask>(bits + 2 * vector); }
Mask has_bit(Ints words, Ints position) {
  const __m512i rotated = _mm512_rorv_epi32((__m512i)words, (__m512i)position);
  return _mm512_test_epi32_mask(rotated, _mm512_set1_epi32(1));
}
Mask look_up(const int32_t* masks, Ints at) {
  const __m512i found = _mm512_i32gather_epi32((__m512i)at, masks, 4);
  return _mm512_test_epi32_mask(found, found);
}
Floats add_where(Mask mask, Floats a, Floats b) { return _mm512_mask_add_ps(a, mask, a, b); }
Floats subtract_where(Mask mask, Floats a, Floats b) { return _mm512_mask_sub_ps(a, mask, a, b); }
Ints count_where(Mask mask, Ints count) {
  return (Ints)_mm512_mask_add_epi32((__m512i)count, mask, (__m512i)count, _mm512_set1_epi32(1));
}

// Words of a table that is held in one register or two.
Ints word_at(Ints at, Ints low) { return (Ints)_mm512_permutexvar_epi32((__m512i)at, (__m512i)low); }
Ints word_at(Ints at, Ints low, Ints high) {
  return (Ints)_mm512_permutex2var_epi32((__m512i)low, (__m512i)at, (__m512i)high);
}

#else

// Every bit of a lane is set, or none.
using Mask = Ints;

Mask mask_of_bits(const uint8_t* bits, int vector) {
  static constexpr int32_t kFirst[] = {1, 2, 4, 8, 16, 32, 64, 128};
  const Ints own = load<Ints>(kFirst) << vector * kLanes;
  return (own & (kLanes == 8 ? load<int32_t>(bits) : load<uint16_t>(bits))) == own;
}
Floats add_where(Mask mask, Floats a, Floats b) { return a + (Floats)(mask & (Ints)b); }
Floats subtract_where(Mask mask, Floats a, Floats b) { return a - (Floats)(mask & (Ints)b); }
Ints count_where(Mask mask, Ints count) { return count - mask; }

#if defined(__AVX2__)
Mask has_bit(Ints words, Ints position) { return (words << (~position & 31)) >> 31; }
Mask look_up(const int32_t* masks, Ints at) {
  return (Ints)_mm256_i32gather_epi32(masks, (__m256i)at, 4);
}
Ints word_at(Ints at, Ints low) {
  return (Ints)_mm256_permutevar8x32_epi32((__m256i)low, (__m256i)at);
}
Ints word_at(Ints at, Ints low, Ints high) {
  const __m256 is_high = (__m256)(at << 28);
  return (Ints)_mm256_blendv_ps((__m256)word_at(at, low), (__m256)word_at(at, high), is_high);
}
#else
Mask look_up(const int32_t* masks, Ints at) {
  return Ints{masks[at[0]], masks[at[1]], masks[at[2]], masks[at[3]]};
}
#endif

#endif

}  // namespace
