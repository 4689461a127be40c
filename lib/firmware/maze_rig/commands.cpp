#include "commands.h"

#include "doors.h"
#include "events.h"
#include "feeders.h"
#include "inputs.h"
#include "reports.h"
#include "session.h"
#include "settings.h"
#include "sync.h"

namespace commands {
namespace {

using frames::Words;

bool takeLastNumber(Words &words, uint32_t &number) {
  return words.takeNumber(number) && words.ended();
}

bool assignPin(Words &words) {
  Role role = BEAM;
  while (!words.take(lines::wordFor(role))) {
    role = Role(role + 1);
    if (role == ROLES) return false;
  }
  uint32_t arm, pin, level;
  if (!words.takeNumber(arm) || !words.takeNumber(pin)) return false;
  if (!takeLastNumber(words, level) || level > 1) return false;
  Line *line = lines::add(role, arm, pin, level);
  if (!line) return false;
  switch (role) {
    case FEEDER: feeders::add(*line); break;
    case DOOR: doors::add(*line); break;
    case SYNC: sync::add(*line); break;
    default: inputs::add(*line);
  }
  return true;
}

bool feed(Words &words) {
  uint32_t arm, units;
  return words.takeNumber(arm) && takeLastNumber(words, units) && feeders::feed(arm, units);
}

bool requestDoors(Words &words) {
  uint32_t mask, seen;
  if (!words.takeNumber(mask) || !takeLastNumber(words, seen)) return false;
  // The host cannot have seen an event that was never made, and the interlock trusts this number.
  return seen <= events::lastMade() && doors::request(mask, seen);
}

// False, with nothing done, if the command is refused.
bool perform(Words &verb, Words &arguments) {
  if (session::state() == session::SETUP) {
    if (verb.take(PSTR("SET"))) return settings::set(arguments);
    if (verb.take(PSTR("PIN"))) return assignPin(arguments);
    if (verb.take(PSTR("START"))) return arguments.ended() && session::start();
  } else {
    if (verb.take(PSTR("FEED"))) return feed(arguments);
    if (verb.take(PSTR("DOORS"))) return requestDoors(arguments);
  }
  return false;
}

void performIfNext(Words &words) {
  Words verb = words;
  words.skip();
  uint32_t id;
  if (!session::isLive() || !words.takeNumber(id) || id != session::lastCommand() + 1) return;
  if (perform(verb, words)) {
    session::countCommand();
  } else {
    session::halt(session::REFUSED);
  }
  if (events::overflowed()) session::halt(session::OVERFLOWED);
}

void greet(Words &words) {
  uint32_t token;
  if (!takeLastNumber(words, token) || token == 0) return;
  if (token != session::token()) session::begin(token);
  reports::oweReady();
}

void acknowledge(Words &words) {
  uint32_t number;
  if (takeLastNumber(words, number)) events::acknowledge(number);
}

void obey(Words words) {
  session::noteFrame();
  if (words.take(PSTR("HELLO"))) return greet(words);
  if (words.take(PSTR("ACK"))) return acknowledge(words);
  if (words.take(PSTR("PING"))) {
    acknowledge(words);
  } else if (words.take(PSTR("STOP"))) {
    session::halt(session::STOPPED);
  } else {
    performIfNext(words);
  }
  reports::oweBeat();
}

}  // namespace

void serve() {
  for (uint8_t left = Serial.available(); left > 0; left--) {
    if (const char *text = frames::receive(Serial.read())) obey(Words(text));
  }
}

}  // namespace commands
