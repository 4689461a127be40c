#include "events.h"

#include "frames.h"
#include "stopwatch.h"

namespace events {
namespace {

const uint32_t RESEND_US = 100000;

struct Event {
  uint32_t timeUs;
  Role role;
  uint8_t arm : 7;
  uint8_t on : 1;
};

Event queue[MAX_EVENTS];

// Event numbers, with acknowledged <= sent <= made.
uint32_t acknowledged, sent, made;
uint32_t lastUrgent;  // 0 once it has been sent
bool lost;
Stopwatch sinceProgress;

}  // namespace

void forget() {
  acknowledged = sent = made = lastUrgent = 0;
  lost = false;
}

bool add(const Line &line, bool on, uint32_t timeUs) {
  if (made - acknowledged == MAX_EVENTS) {
    lost = true;
    return false;
  }
  queue[++made % MAX_EVENTS] = {timeUs, line.role, line.arm, on};
  return true;
}

bool overflowed() { return lost; }

uint32_t lastMade() { return made; }

void acknowledge(uint32_t number) {
  if (number <= acknowledged || number > made) return;
  acknowledged = number;
  if (sent < number) sent = number;
  if (lastUrgent <= number) lastUrgent = 0;
  sinceProgress.restart();
}

void markUrgent() { lastUrgent = made; }

bool anyUrgent() { return lastUrgent != 0; }

bool sendNext() {
  if (sent != acknowledged && !anyUrgent() && sinceProgress.past(RESEND_US)) sent = acknowledged;
  if (sent == made) return false;
  if (sent == acknowledged) sinceProgress.restart();
  const Event &event = queue[++sent % MAX_EVENTS];
  if (sent == lastUrgent) lastUrgent = 0;
  frames::begin(PSTR("EVENT"));
  frames::addNumber(sent);
  frames::addNumber(event.timeUs);
  frames::addWord(lines::wordFor(event.role));
  frames::addNumber(event.arm);
  frames::addNumber(event.on);
  frames::end();
  return true;
}

}  // namespace events
