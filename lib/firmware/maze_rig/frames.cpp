#include "frames.h"

namespace frames {
namespace {

const uint8_t MAX_FRAME = 63;  // with its '$' and line feed
const uint8_t TRAILER = 9;     // '*' and eight hex digits
const uint32_t CRC_START = 0xFFFFFFFF;

static_assert(SERIAL_TX_BUFFER_SIZE > MAX_FRAME, "a frame must fit in the transmit buffer");

// The CRC-32 of zlib (polynomial 0xEDB88320), four bits at a time.
const uint32_t CRC_STEPS[16] PROGMEM = {
    0x00000000, 0x1DB71064, 0x3B6E20C8, 0x26D930AC, 0x76DC4190, 0x6B6B51F4, 0x4DB26158, 0x5005713C,
    0xEDB88320, 0xF00F9344, 0xD6D6A3E8, 0xCB61B38C, 0x9B64C2B0, 0x86D3D2D4, 0xA00AE278, 0xBDBDF21C};

const uint32_t POWERS_OF_TEN[10] PROGMEM = {1000000000, 100000000, 10000000, 1000000, 100000,
                                            10000,      1000,      100,      10,      1};

char line[MAX_FRAME - 2];
uint8_t length;
bool inFrame;
uint32_t sentCrc;

uint32_t crcWith(uint32_t crc, uint8_t byte) {
  crc ^= byte;
  crc = (crc >> 4) ^ pgm_read_dword(&CRC_STEPS[crc & 15]);
  return (crc >> 4) ^ pgm_read_dword(&CRC_STEPS[crc & 15]);
}

char takeHexDigit(uint32_t &bits) {
  const uint8_t digit = uint8_t(bits >> 24) >> 4;
  bits <<= 4;
  return digit < 10 ? '0' + digit : 'A' + digit - 10;
}

const char *checkedText() {
  if (length < TRAILER) return nullptr;
  const uint8_t star = length - TRAILER;
  if (line[star] != '*') return nullptr;
  uint32_t crc = CRC_START;
  for (uint8_t i = 0; i < star; i++) crc = crcWith(crc, line[i]);
  crc = ~crc;
  for (uint8_t i = star + 1; i < length; i++) {
    if (line[i] != takeHexDigit(crc)) return nullptr;
  }
  line[star] = '\0';
  return line;
}

void put(char letter) {
  Serial.write(letter);
  sentCrc = crcWith(sentCrc, letter);
}

void putText(PGM_P text) {
  while (const char letter = pgm_read_byte(text++)) put(letter);
}

}  // namespace

bool Words::finishAt(const char *end) {
  if (*end != ' ' && *end != '\0') return false;
  rest = *end == ' ' ? end + 1 : nullptr;
  return true;
}

bool Words::take(PGM_P word) {
  const size_t size = strlen_P(word);
  return !ended() && strncmp_P(rest, word, size) == 0 && finishAt(rest + size);
}

bool Words::takeNumber(uint32_t &number) {
  if (ended()) return false;
  const char *end = rest;
  for (number = 0; *end >= '0' && *end <= '9'; end++) {
    const uint8_t digit = *end - '0';
    if (number > 429496729 || (number == 429496729 && digit > 5)) return false;  // 2^32 or more
    number = number * 10 + digit;
  }
  return end != rest && finishAt(end);
}

void Words::skip() {
  if (!ended()) finishAt(rest + strcspn(rest, " "));
}

const char *receive(char byte) {
  if (byte == '$') {
    inFrame = true;
    length = 0;
  } else if (inFrame && byte >= ' ' && byte <= '~' && length < sizeof line) {
    line[length++] = byte;
  } else if (inFrame) {
    inFrame = false;
    if (byte == '\n') return checkedText();
  }
  return nullptr;
}

bool hasRoom() { return Serial.availableForWrite() >= MAX_FRAME; }

void begin(PGM_P word) {
  Serial.write('$');
  sentCrc = CRC_START;
  putText(word);
}

void addWord(PGM_P word) {
  put(' ');
  putText(word);
}

// By subtraction, since dividing takes this chip 40 microseconds a digit.
void addNumber(uint32_t number) {
  put(' ');
  bool begun = false;
  for (const uint32_t &stored : POWERS_OF_TEN) {
    const uint32_t power = pgm_read_dword(&stored);
    char digit = '0';
    for (; number >= power; number -= power) digit++;
    begun = begun || digit != '0' || power == 1;
    if (begun) put(digit);
  }
}

void end() {
  uint32_t crc = ~sentCrc;
  Serial.write('*');
  for (uint8_t i = 1; i < TRAILER; i++) Serial.write(takeHexDigit(crc));
  Serial.write('\n');
}

}  // namespace frames
