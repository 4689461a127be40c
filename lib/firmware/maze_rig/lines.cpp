#include "lines.h"

#include "events.h"

namespace lines {
namespace {

// In the order of Role.
const char ROLE_WORDS[ROLES][8] PROGMEM = {"beam", "doorway", "feeder", "door", "sync"};

Line all[USABLE_PINS];
uint8_t count;

bool isOutput(Role role) { return role != BEAM && role != DOORWAY; }

bool hasArm(Role role, uint32_t arm) {
  if (arm == 0) return role == BEAM || role == SYNC;
  return role != SYNC && arm <= ARMS;
}

}  // namespace

PGM_P wordFor(Role role) { return ROLE_WORDS[role]; }

Line *add(Role role, uint32_t arm, uint32_t pin, bool onLevel) {
  if (!hasArm(role, arm) || !isUsable(pin)) return nullptr;
  for (const Line *line = all; line < all + count; line++) {
    if (line->pin == pin || (line->role == role && line->arm == arm)) return nullptr;
  }
  if (isOutput(role)) {
    digitalWrite(pin, !onLevel);  // first, or active-low wiring would see a pulse
    pinMode(pin, OUTPUT);
  } else {
    pinMode(pin, INPUT_PULLUP);
  }
  all[count] = {role, uint8_t(arm), uint8_t(pin), onLevel, false};
  return &all[count++];
}

void forget() { count = 0; }

void drive(Line &line, bool on) {
  if (line.on == on) return;
  const bool recorded = events::add(line, on, micros());
  if (on && !recorded) return;
  digitalWrite(line.pin, on == line.onLevel);
  line.on = on;
}

void switchAllOff() {
  for (Line *line = all; line < all + count; line++) {
    if (isOutput(line->role)) drive(*line, false);
  }
}

}  // namespace lines
