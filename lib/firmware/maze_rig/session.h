// The board's state, and every way in and out of it.
#pragma once

#include <Arduino.h>

namespace session {

enum State : uint8_t { IDLE, SETUP, RUNNING, STOPPED, SILENCE, REFUSED, OVERFLOWED };

State state();
PGM_P stateWord();
uint32_t token();

// Whether the board is in SETUP or RUNNING.
bool isLive();

uint32_t lastCommand();
void countCommand();
void noteFrame();

// Makes the outputs safe, forgets everything and enters SETUP.
void begin(uint32_t token);

// Enters RUNNING. False if a door has no doorway.
bool start();

// Enters a safe state, unless the board is idle or in one already.
void halt(State cause);

void serve();

}  // namespace session
