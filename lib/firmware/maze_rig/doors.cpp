#include "doors.h"

#include "inputs.h"
#include "settings.h"

namespace doors {
namespace {

enum Phase : uint8_t { OPEN, CLOSING, SHUT };

struct Door {
  Line *line;
  const Input *doorway;
  Phase phase;
  bool requested;
  uint32_t lastEntryEvent;
  Stopwatch sinceClosing;
};

Door all[ARMS];
uint8_t count;

uint16_t bitOf(const Door &door) { return 1U << (door.line->arm - 1); }

void open(Door &door) {
  lines::drive(*door.line, false);
  door.phase = OPEN;
}

void move(Door &door) {
  if (door.phase == OPEN && door.requested && door.doorway->longClear) {
    lines::drive(*door.line, true);
    door.phase = CLOSING;
    door.sinceClosing.restart();
  } else if (door.phase == CLOSING && door.doorway->broken) {
    open(door);
  } else if (door.phase == CLOSING && door.sinceClosing.past(settings::us(settings::TRAVEL))) {
    door.phase = SHUT;
  }
}

}  // namespace

void forget() { count = 0; }

void add(Line &line) { all[count++] = {&line, nullptr, OPEN, false, 0, {}}; }

bool findDoorways() {
  for (Door *door = all; door < all + count; door++) {
    door->doorway = inputs::doorway(door->line->arm);
    if (!door->doorway) return false;
  }
  return true;
}

bool request(uint32_t mask, uint32_t lastSeenEvent) {
  uint32_t fitted = 0;
  for (const Door *door = all; door < all + count; door++) fitted |= bitOf(*door);
  if (mask & ~fitted) return false;
  for (Door *door = all; door < all + count; door++) {
    if (!(mask & bitOf(*door))) {
      door->requested = false;
      open(*door);
    } else if (lastSeenEvent >= door->lastEntryEvent) {
      door->requested = true;
    }
  }
  return true;
}

void noteEntry(uint8_t arm, uint32_t event) {
  for (Door *door = all; door < all + count; door++) {
    if (door->line->arm != arm || door->phase != OPEN) continue;
    door->requested = false;
    door->lastEntryEvent = event;
  }
}

void serve() {
  for (Door *door = all; door < all + count; door++) move(*door);
}

}  // namespace doors
