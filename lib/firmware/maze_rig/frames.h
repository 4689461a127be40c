// Lines of words with a checksum, to and from the serial port.
#pragma once

#include <Arduino.h>

namespace frames {

// The words of a frame, taken from the left. A take that fails leaves its word in place.
class Words {
 public:
  explicit Words(const char *text) : rest(text) {}
  bool take(PGM_P word);
  bool takeNumber(uint32_t &number);
  void skip();
  bool ended() const { return rest == nullptr; }

 private:
  bool finishAt(const char *end);
  const char *rest;
};

// Takes one byte. Returns the text of the valid frame that it completes, or else null.
const char *receive(char byte);

// Whether the longest frame could be written now without waiting.
bool hasRoom();

void begin(PGM_P word);
void addWord(PGM_P word);
void addNumber(uint32_t number);
void end();

}  // namespace frames
