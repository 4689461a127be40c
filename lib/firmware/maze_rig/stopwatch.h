#pragma once

#include <Arduino.h>

// Right across the wrap of micros(), for spans under 71.6 minutes. So whoever starts one must
// watch it on every pass and remember that it ran out, rather than ask again hours later.
struct Stopwatch {
  uint32_t startUs;

  void restart() { startUs = micros(); }
  bool past(uint32_t spanUs) const { return micros() - startUs > spanUs; }
};
