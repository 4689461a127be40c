// After a watchdog reset the watchdog stays on, at 16 ms, until its flag is cleared.
// Code in .init3 runs before the variables are initialised, and is never called by name.

#include <avr/io.h>
#include <avr/wdt.h>

__attribute__((naked, used, section(".init3"))) void stopWatchdog() {
  MCUSR = 0;
  wdt_disable();
}
