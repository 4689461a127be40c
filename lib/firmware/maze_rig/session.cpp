#include "session.h"

#include "doors.h"
#include "events.h"
#include "feeders.h"
#include "inputs.h"
#include "settings.h"
#include "sync.h"

namespace session {
namespace {

const uint32_t SILENCE_US = 1000000;

// In the order of State.
const char STATE_WORDS[][9] PROGMEM = {"idle",    "setup",   "running", "stopped",
                                       "silence", "refused", "overflow"};

State current = IDLE;
uint32_t currentToken;
uint32_t commandsDone;
Stopwatch sinceFrame;

}  // namespace

State state() { return current; }

PGM_P stateWord() { return STATE_WORDS[current]; }

uint32_t token() { return currentToken; }

bool isLive() { return current == SETUP || current == RUNNING; }

uint32_t lastCommand() { return commandsDone; }

void countCommand() { commandsDone++; }

void noteFrame() { sinceFrame.restart(); }

void begin(uint32_t token) {
  lines::switchAllOff();
  lines::forget();
  inputs::forget();
  feeders::forget();
  doors::forget();
  sync::forget();
  settings::forget();
  events::forget();
  commandsDone = 0;
  currentToken = token;
  current = SETUP;
}

bool start() {
  if (!doors::findDoorways()) return false;
  inputs::start();
  events::markUrgent();
  sync::start(currentToken);
  current = RUNNING;
  return true;
}

// Waiting pulses and requests to close lapse, since only begin() leads back to RUNNING.
void halt(State cause) {
  if (!isLive()) return;
  lines::switchAllOff();
  current = cause;
}

void serve() {
  if (sinceFrame.past(SILENCE_US)) halt(SILENCE);
  if (current != RUNNING) return;
  inputs::serve();
  doors::serve();
  feeders::serve();
  sync::serve();
  if (events::overflowed()) halt(OVERFLOWED);
}

}  // namespace session
