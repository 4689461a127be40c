#include "settings.h"

namespace settings {
namespace {

struct Rule {
  char word[14];
  uint16_t defaultMs, leastMs, mostMs;
};

// In the order of Name.
const Rule RULES[COUNT] PROGMEM = {
    {"debounce_ms", 5, 1, 1000},
    {"pulse_ms", 50, 1, 5000},
    {"gap_ms", 200, 10, 5000},
    {"clear_ms", 1000, 1000, 60000},
    {"travel_ms", 2000, 100, 60000},
    {"sync_mean_ms", 5000, 1000, 60000},
    {"sync_width_ms", 50, 1, 90},
};

uint32_t valuesUs[COUNT];

}  // namespace

uint32_t us(Name name) { return valuesUs[name]; }

void forget() {
  for (uint8_t i = 0; i < COUNT; i++) valuesUs[i] = pgm_read_word(&RULES[i].defaultMs) * 1000UL;
}

bool set(frames::Words &words) {
  for (uint8_t i = 0; i < COUNT; i++) {
    const Rule &rule = RULES[i];
    if (!words.take(rule.word)) continue;
    uint32_t ms;
    if (!words.takeNumber(ms) || !words.ended()) return false;
    if (ms < pgm_read_word(&rule.leastMs) || ms > pgm_read_word(&rule.mostMs)) return false;
    valuesUs[i] = ms * 1000;
    return true;
  }
  return false;
}

}  // namespace settings
