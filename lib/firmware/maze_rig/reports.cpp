#include "reports.h"

#include "events.h"
#include "frames.h"
#include "session.h"
#include "stopwatch.h"

namespace reports {
namespace {

const uint8_t VERSION = 1;
const uint32_t BEAT_US = 250000;

bool readyOwed, beatOwed;
bool beatWentLast;
Stopwatch sinceTick;

void sendReady() {
  frames::begin(PSTR("READY"));
  frames::addNumber(session::token());
  frames::addNumber(VERSION);
  frames::addWord(PSTR(BOARD_NAME));
  frames::end();
  readyOwed = false;
}

void sendBeat() {
  frames::begin(PSTR("BEAT"));
  frames::addNumber(micros());
  frames::addWord(session::stateWord());
  frames::addNumber(session::lastCommand());
  frames::addNumber(events::lastMade());
  frames::end();
  beatOwed = false;
}

}  // namespace

void boot() {
  frames::begin(PSTR("BOOT"));
  frames::addNumber(VERSION);
  frames::end();
}

void oweReady() { readyOwed = true; }

void oweBeat() { beatOwed = true; }

void serve() {
  if (sinceTick.past(BEAT_US)) {
    sinceTick.restart();
    beatOwed = true;
  }
  if (!frames::hasRoom()) return;
  if (readyOwed) return sendReady();
  // Beats and events take turns, so that neither can starve the other.
  const bool eventsFirst = !beatOwed || beatWentLast || events::anyUrgent();
  if (eventsFirst && events::sendNext()) {
    beatWentLast = false;
  } else if (beatOwed) {
    sendBeat();
    beatWentLast = true;
  }
}

}  // namespace reports
