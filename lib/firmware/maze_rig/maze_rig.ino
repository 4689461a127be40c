// The firmware of trialflow's maze rig, for the Arduino Mega 2560 and Uno.
// docs/wire.md says what it does. Nothing here waits: each pass of loop() does what is due.

#include <avr/wdt.h>

#include "commands.h"
#include "reports.h"
#include "session.h"

void setup() {
  Serial.begin(115200);
  reports::boot();
  wdt_enable(WDTO_500MS);
}

void loop() {
  wdt_reset();
  commands::serve();
  session::serve();
  reports::serve();
}
