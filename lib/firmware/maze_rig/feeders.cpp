#include "feeders.h"

#include "settings.h"
#include "stopwatch.h"

namespace feeders {
namespace {

const uint8_t MAX_UNITS = 20;
const uint8_t MAX_WAITING = 50;

enum Phase : uint8_t { READY, PULSING, RESTING };

struct Feeder {
  Line *line;
  Phase phase;
  uint8_t waiting;
  Stopwatch inPhase;
};

Feeder all[ARMS];
uint8_t count;

void enter(Feeder &feeder, Phase phase) {
  lines::drive(*feeder.line, phase == PULSING);
  feeder.phase = phase;
  feeder.inPhase.restart();
}

void advance(Feeder &feeder) {
  if (feeder.phase == READY && feeder.waiting > 0) {
    feeder.waiting--;
    enter(feeder, PULSING);
  } else if (feeder.phase == PULSING && feeder.inPhase.past(settings::us(settings::PULSE))) {
    enter(feeder, RESTING);
  } else if (feeder.phase == RESTING && feeder.inPhase.past(settings::us(settings::GAP))) {
    feeder.phase = READY;
  }
}

}  // namespace

void forget() { count = 0; }

void add(Line &line) { all[count++] = {&line, READY, 0, {}}; }

bool feed(uint32_t arm, uint32_t units) {
  if (units < 1 || units > MAX_UNITS) return false;
  for (Feeder *feeder = all; feeder < all + count; feeder++) {
    if (feeder->line->arm != arm) continue;
    feeder->waiting += units;
    if (feeder->waiting > MAX_WAITING) feeder->waiting = MAX_WAITING;
    return true;
  }
  return false;
}

void serve() {
  for (Feeder *feeder = all; feeder < all + count; feeder++) advance(*feeder);
}

}  // namespace feeders
