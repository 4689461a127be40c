// What differs between the boards.
#pragma once

#include <Arduino.h>

const uint8_t ARMS = 16;

#if defined(__AVR_ATmega2560__)
#define BOARD_NAME "mega"
const uint8_t LAST_PIN = 69;
const uint8_t MAX_INPUTS = 2 * ARMS + 1;
const uint16_t MAX_EVENTS = 256;
#elif defined(__AVR_ATmega328P__)
#define BOARD_NAME "uno"
const uint8_t LAST_PIN = 19;
const uint8_t MAX_INPUTS = 17;
const uint16_t MAX_EVENTS = 64;
#else
#error "Choose the board Arduino Mega 2560 or Arduino Uno."
#endif

// Pins 0 and 1 carry the serial link, and the bootloader flashes pin 13.
const uint8_t USABLE_PINS = LAST_PIN + 1 - 3;

inline bool isUsable(uint32_t pin) { return pin >= 2 && pin <= LAST_PIN && pin != 13; }
