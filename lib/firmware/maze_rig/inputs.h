// Beams and doorways, debounced.
#pragma once

#include "lines.h"
#include "stopwatch.h"

struct Input {
  Line *line;
  volatile uint8_t *port;  // digitalRead() would take several times as long
  uint8_t mask;
  bool broken;     // as last read, without debouncing
  bool settling;   // an edge has been seen, and no level has yet held for debounce_ms
  bool longClear;  // no break, however short, has been seen for clear_ms
  uint32_t firstEdgeUs;
  Stopwatch sinceEdge;
};

namespace inputs {

void forget();
void add(Line &line);

// Null if the arm has none.
const Input *doorway(uint8_t arm);

void start();
void serve();

}  // namespace inputs
