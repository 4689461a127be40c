// The durations that the host may set.
#pragma once

#include "frames.h"

namespace settings {

enum Name : uint8_t { DEBOUNCE, PULSE, GAP, CLEAR, TRAVEL, SYNC_MEAN, SYNC_WIDTH, COUNT };

uint32_t us(Name name);
void forget();

// Takes a name and a value in milliseconds. False if either is wrong.
bool set(frames::Words &words);

}  // namespace settings
