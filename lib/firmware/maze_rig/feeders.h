// Feeders, each giving its waiting units of food one pulse at a time.
#pragma once

#include "lines.h"

namespace feeders {

void forget();
void add(Line &line);

// False, with nothing done, if the arm has no feeder or the units are out of range.
bool feed(uint32_t arm, uint32_t units);

void serve();

}  // namespace feeders
