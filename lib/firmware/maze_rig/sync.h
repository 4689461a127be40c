// Pulses at random intervals, by which other recordings are aligned with the events.
#pragma once

#include "lines.h"

namespace sync {

void forget();
void add(Line &line);
void start(uint32_t seed);
void serve();

}  // namespace sync
