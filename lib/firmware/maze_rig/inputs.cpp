#include "inputs.h"

#include "doors.h"
#include "events.h"
#include "settings.h"

namespace inputs {
namespace {

Input all[MAX_INPUTS];
uint8_t count;

bool isBroken(const Input &input) { return bool(*input.port & input.mask) == input.line->onLevel; }

void accept(Input &input) {
  Line &line = *input.line;
  if (line.on == input.broken) return;
  line.on = input.broken;
  events::add(line, line.on, input.firstEdgeUs);
  if (line.role == DOORWAY && line.on) doors::noteEntry(line.arm, events::lastMade());
}

void watch(Input &input) {
  if (isBroken(input) != input.broken) {
    input.sinceEdge.restart();
    if (!input.settling) input.firstEdgeUs = input.sinceEdge.startUs;
    input.broken = !input.broken;
    input.settling = true;
    input.longClear = false;
  } else if (input.settling) {
    if (!input.sinceEdge.past(settings::us(settings::DEBOUNCE))) return;
    input.settling = false;
    accept(input);
  } else if (!input.longClear && !input.broken && input.line->role == DOORWAY) {
    input.longClear = input.sinceEdge.past(settings::us(settings::CLEAR));
  }
}

}  // namespace

void forget() { count = 0; }

void add(Line &line) {
  Input &input = all[count++] = Input();
  input.line = &line;
  input.port = portInputRegister(digitalPinToPort(line.pin));
  input.mask = digitalPinToBitMask(line.pin);
}

const Input *doorway(uint8_t arm) {
  for (const Input *input = all; input < all + count; input++) {
    if (input->line->role == DOORWAY && input->line->arm == arm) return input;
  }
  return nullptr;
}

void start() {
  for (Input *input = all; input < all + count; input++) {
    input->sinceEdge.restart();
    input->firstEdgeUs = input->sinceEdge.startUs;
    input->broken = isBroken(*input);
    accept(*input);
  }
}

void serve() {
  for (Input *input = all; input < all + count; input++) watch(*input);
}

}  // namespace inputs
