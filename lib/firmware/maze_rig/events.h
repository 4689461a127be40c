// The queue that keeps each event until the host acknowledges it.
#pragma once

#include "lines.h"

namespace events {

void forget();

// False if there is no room.
bool add(const Line &line, bool on, uint32_t timeUs);

// Whether an event has found no room.
bool overflowed();

uint32_t lastMade();
void acknowledge(uint32_t number);

// Marks the events made so far as urgent: each goes out once before anything is repeated.
void markUrgent();
bool anyUrgent();

// Writes the next event that is due. False if none is.
bool sendNext();

}  // namespace events
