// The pin map. A line is a pin that has been given a role.
#pragma once

#include "board.h"

enum Role : uint8_t { BEAM, DOORWAY, FEEDER, DOOR, SYNC, ROLES };

struct Line {
  Role role;
  uint8_t arm;
  uint8_t pin;
  bool onLevel;
  bool on;  // broken (after debouncing), running, closed or pulsing
};

namespace lines {

PGM_P wordFor(Role role);

// Sets up the pin. Null if the arm or pin is out of range or taken.
Line *add(Role role, uint32_t arm, uint32_t pin, bool onLevel);

// The pins stay as they are, so that no output is left floating.
void forget();

// Switches an output and makes its event. With no room for the event it can only go off.
void drive(Line &line, bool on);

void switchAllOff();

}  // namespace lines
