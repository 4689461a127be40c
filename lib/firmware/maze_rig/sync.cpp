#include "sync.h"

#include "settings.h"
#include "stopwatch.h"

namespace sync {
namespace {

Line *output;
uint32_t counter;
uint32_t intervalUs;
Stopwatch sinceOnset;

// A counter through MurmurHash3's finaliser, so that neighbouring seeds give unrelated trains.
uint32_t draw() {
  uint32_t bits = counter += 0x9E3779B9;
  bits = (bits ^ (bits >> 16)) * 0x85EBCA6B;
  bits = (bits ^ (bits >> 13)) * 0xC2B2AE35;
  return bits ^ (bits >> 16);
}

void beginInterval() {
  sinceOnset.restart();
  const uint32_t tenthUs = settings::us(settings::SYNC_MEAN) / 10;
  // In steps of 100 microseconds, which are few enough to make the remainder's bias negligible.
  intervalUs = tenthUs + draw() % (18 * tenthUs / 100) * 100;
}

}  // namespace

void forget() { output = nullptr; }

void add(Line &line) { output = &line; }

void start(uint32_t seed) {
  counter = seed;
  beginInterval();
}

void serve() {
  if (!output) return;
  if (output->on) {
    if (sinceOnset.past(settings::us(settings::SYNC_WIDTH))) lines::drive(*output, false);
  } else if (sinceOnset.past(intervalUs)) {
    lines::drive(*output, true);
    beginInterval();
  }
}

}  // namespace sync
