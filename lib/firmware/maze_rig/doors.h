// Doors, and the interlock that keeps them from closing on an animal.
#pragma once

#include "lines.h"

namespace doors {

void forget();
void add(Line &line);

// Pairs each door with its doorway. False if one has none.
bool findDoorways();

// Bit arm - 1 asks for that door to be closed. False, with nothing done, if there is no such door.
bool request(uint32_t mask, uint32_t lastSeenEvent);

// The doorway of this arm was broken, in the event with this number.
void noteEntry(uint8_t arm, uint32_t event);

// Call straight after inputs::serve(), so that the doorways have just been read.
void serve();

}  // namespace doors
