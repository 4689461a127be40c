// What the board says to the host, and in which order.
#pragma once

namespace reports {

void boot();

// An answer is written when its turn comes, so one may serve several questions.
void oweReady();
void oweBeat();

// Writes at most one frame.
void serve();

}  // namespace reports
