// What the host says to the board.
#pragma once

namespace commands {

// Takes every byte that has arrived, and acts on the frames that they complete.
void serve();

}  // namespace commands
