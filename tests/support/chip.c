/* An emulated AVR on libsimavr, controlled by chip.py.
 *
 *     chip MCU HEX_FILE PTY_FD
 *
 * Given a pty's master, the chip is paced to the wall clock and its UART is bridged to the pty.
 * Given -1, it runs only when told to, and its UART is reached through the requests.
 *
 * Each line on standard input is a request (see obey). Its reply is whatever has happened since
 * the last one, a line each, and then "ok NOW LAST_RECEIVED RESULT". Times are in microseconds.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <simavr/avr_ioport.h>
#include <simavr/avr_uart.h>
#include <simavr/sim_avr.h>
#include <simavr/sim_hex.h>

enum {
    CYCLES_PER_US = 16,
    HOST_BYTE_CYCLES = 1389, /* ten bits at 115200 baud */
    CHIP_BYTE_CYCLES = 1360, /* ten bits at 117647 baud, the nearest that the chip has */
    BATCH_CYCLES = 48,       /* the most by which a run overshoots */
    SLICE_US = 1000,
    MAX_LAG_US = 2000,
    MAX_CHANGES = 4096,
    INBOX_SIZE = 1 << 16,
};

struct port {
    avr_ioport_t *io;
    uint8_t held, held_high;     /* pins that the outside world drives */
    uint8_t driven, driven_high; /* pins that the chip drives */
};

struct change {
    uint64_t cycle;
    struct port *port;
    uint8_t mask;
    bool high;
};

static avr_t *avr;
static avr_uart_t *uart;
static void (*reset_core)(avr_t *);
static struct port ports[26];

static struct change changes[MAX_CHANGES]; /* latest first */
static int change_count;

static uint8_t inbox[INBOX_SIZE];
static size_t inbox_in, inbox_out;
static uint64_t next_byte_cycle, last_received_us;

static bool paced, port_open;
static int pty;

static FILE *news;
static char *news_text;
static size_t news_size;

static void die(const char *reason) {
    fprintf(stderr, "chip: %s\n", reason);
    exit(1);
}

static uint64_t now_us(void) { return avr->cycle / CYCLES_PER_US; }

static int64_t wall_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

/* Pins. These replace simavr's own model, in which a pull-up can undo a level held from outside. */

static uint8_t read_pins(avr_t *core, avr_io_addr_t address, void *param) {
    (void)address;
    const struct port *port = param;
    const uint8_t outside = port->held & ~core->data[port->io->r_ddr];
    return (port->held_high & outside) | (core->data[port->io->r_port] & ~outside);
}

static void report_edges(struct port *port) {
    const uint8_t driven = avr->data[port->io->r_ddr];
    const uint8_t high = avr->data[port->io->r_port] & driven;
    const uint8_t changed = (driven ^ port->driven) | (high ^ port->driven_high);
    for (int bit = 0; bit < 8; bit++) {
        if (changed >> bit & 1)
            fprintf(news, "edge %" PRIu64 " %c%d %d\n", now_us(), port->io->name, bit,
                    driven >> bit & 1 ? high >> bit & 1 : -1);
    }
    port->driven = driven;
    port->driven_high = high;
}

static void write_pins(avr_t *core, avr_io_addr_t address, uint8_t value, void *param) {
    core->data[address] = value;
    report_edges(param);
}

static void take_over(avr_ioport_t *io) {
    struct port *port = &ports[io->name - 'A'];
    port->io = io;
    avr->io[AVR_DATA_TO_IO(io->r_pin)].r.c = read_pins;
    avr->io[AVR_DATA_TO_IO(io->r_pin)].r.param = port;
    const avr_io_addr_t written[] = {io->r_port, io->r_ddr};
    for (int i = 0; i < 2; i++) {
        avr->io[AVR_DATA_TO_IO(written[i])].w.c = write_pins;
        avr->io[AVR_DATA_TO_IO(written[i])].w.param = port;
    }
}

static void schedule(struct change change) {
    if (change_count == MAX_CHANGES) die("too many scheduled edges");
    int i = change_count++;
    for (; i > 0 && changes[i - 1].cycle <= change.cycle; i--) changes[i] = changes[i - 1];
    changes[i] = change;
}

static void apply_due_changes(void) {
    while (change_count && changes[change_count - 1].cycle <= avr->cycle) {
        const struct change *change = &changes[--change_count];
        change->port->held |= change->mask;
        change->port->held_high &= ~change->mask;
        if (change->high) change->port->held_high |= change->mask;
    }
}

/* The serial line */

static void enqueue(uint8_t byte) {
    if (inbox_in - inbox_out == INBOX_SIZE) die("too many bytes waiting for the chip");
    inbox[inbox_in++ % INBOX_SIZE] = byte;
}

static void deliver_due_byte(void) {
    if (inbox_in == inbox_out || avr->cycle < next_byte_cycle) return;
    uart->cycles_per_byte = CHIP_BYTE_CYCLES; /* simavr counts a parity bit that is not there */
    avr_raise_irq(uart->io.irq + UART_IRQ_INPUT, inbox[inbox_out++ % INBOX_SIZE]);
    next_byte_cycle = avr->cycle + HOST_BYTE_CYCLES;
    last_received_us = now_us();
}

static void on_byte_sent(avr_irq_t *irq, uint32_t value, void *param) {
    (void)irq, (void)param;
    const uint8_t byte = value;
    uart->cycles_per_byte = CHIP_BYTE_CYCLES;
    if (!paced)
        fprintf(news, "byte %" PRIu64 " %d\n", now_us(), byte);
    else if (port_open && write(pty, &byte, 1) < 0)
        return; /* nobody is reading, so it is lost */
}

/* The chip */

static void on_reset(avr_t *core) {
    if (reset_core) reset_core(core);
    for (int i = 0; i < 26; i++) {
        if (ports[i].io) report_edges(&ports[i]);
    }
}

static void press_reset(void) {
    avr_reset(avr);
    avr_regbit_set(avr, avr->reset_flags.extrf);
}

static void run_until(uint64_t end) {
    for (;;) {
        apply_due_changes();
        if (avr->cycle >= end) return;
        deliver_due_byte();
        uint64_t stop = end;
        if (change_count && changes[change_count - 1].cycle < stop)
            stop = changes[change_count - 1].cycle;
        if (inbox_in != inbox_out && next_byte_cycle < stop) stop = next_byte_cycle;
        while (avr->cycle < stop) {
            avr->run_cycle_limit = BATCH_CYCLES;
            if (avr_run(avr) != cpu_Running) die("the firmware crashed");
        }
    }
}

/* With interrupts on, nothing is halfway through reading or writing the counter. */
static void add_to_counter(uint32_t address, uint32_t amount) {
    while (!avr->sreg[S_I]) run_until(avr->cycle + 1);
    uint32_t counter;
    memcpy(&counter, avr->data + address, 4);
    counter += amount;
    memcpy(avr->data + address, &counter, 4);
}

static void hang(void) {
    const uint8_t jump_to_itself[] = {0xFF, 0xCF};
    avr->pc = avr->flashend - 1;
    memcpy(avr->flash + avr->pc, jump_to_itself, 2);
}

static void log_errors(avr_t *core, const int level, const char *format, va_list arguments) {
    (void)core;
    if (level <= LOG_ERROR) vfprintf(stderr, format, arguments);
}

/* The chip starts at the image's first address, which for a bootloader is not 0. */
static void load(const char *mcu, const char *hex_file) {
    avr_global_logger_set(log_errors);
    if (!(avr = avr_make_mcu_by_name(mcu))) die("unknown chip");
    avr_init(avr);
    avr->frequency = CYCLES_PER_US * 1000000;
    ihex_chunk_p chunks;
    const int count = read_ihex_chunks(hex_file, &chunks);
    if (count < 1) die("cannot read the firmware");
    for (int i = 0; i < count; i++)
        avr_loadcode(avr, chunks[i].data, chunks[i].size, chunks[i].baseaddr);
    avr->pc = avr->reset_pc = chunks[0].baseaddr;
    avr->codeend = avr->flashend;

    for (avr_io_t *io = avr->io_port; io; io = io->next) {
        if (!strcmp(io->kind, "port")) take_over((avr_ioport_t *)io);
        if (!strcmp(io->kind, "uart") && ((avr_uart_t *)io)->name == '0') uart = (avr_uart_t *)io;
    }
    uart->flags = 0; /* neither print its output nor sleep when it is polled */
    avr_irq_register_notify(uart->io.irq + UART_IRQ_OUTPUT, on_byte_sent, NULL);
    reset_core = avr->reset;
    avr->reset = on_reset;
}

/* Requests */

static uint64_t obey(const char *request) {
    uint64_t us, result = 0;
    unsigned bit, high, address, amount;
    char name;
    if (sscanf(request, "drive %c%u %u %" SCNu64, &name, &bit, &high, &us) == 4) {
        result = us > now_us() ? us : now_us();
        schedule((struct change){result * CYCLES_PER_US, &ports[name - 'A'], 1 << bit, high});
        apply_due_changes();
    } else if (sscanf(request, "run %" SCNu64, &us) == 1) {
        run_until(avr->cycle + us * CYCLES_PER_US);
    } else if (sscanf(request, "add %u %u", &address, &amount) == 2) {
        add_to_counter(address, amount);
    } else if (sscanf(request, "zeros %u", &address) == 1) {
        while (address + result <= avr->ramend && !avr->data[address + result]) result++;
    } else if (!strncmp(request, "send ", 5)) {
        uint8_t byte;
        for (const char *hex = request + 5; sscanf(hex, "%2hhx", &byte) == 1; hex += 2)
            enqueue(byte);
    } else if (!strcmp(request, "reset\n")) {
        press_reset();
    } else if (!strcmp(request, "hang\n")) {
        hang();
    } else if (!strcmp(request, "unplug\n")) {
        close(pty);
        pty = -1;
        port_open = false;
    } else if (strcmp(request, "now\n")) {
        die("unknown request");
    }
    return result;
}

static void answer_request(void) {
    static char *request;
    static size_t size;
    if (getline(&request, &size, stdin) < 0) exit(0);
    const uint64_t result = obey(request);
    fclose(news);
    printf("%sok %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", news_text, now_us(), last_received_us,
           result);
    fflush(stdout);
    free(news_text);
    news = open_memstream(&news_text, &news_size);
}

static void read_pty(void) {
    if (pty < 0) return;
    struct pollfd state = {pty, POLLIN, 0};
    poll(&state, 1, 0);
    const bool was_open = port_open;
    port_open = !(state.revents & POLLHUP);
    /* A pty has no DTR line, by which a real port starts the bootloader when it is opened. */
    if (avr->reset_pc && port_open && !was_open) press_reset();
    uint8_t bytes[256];
    if (inbox_in - inbox_out > sizeof bytes) return;
    const ssize_t count = read(pty, bytes, sizeof bytes);
    for (ssize_t i = 0; i < count; i++) enqueue(bytes[i]);
}

static void run_paced(void) {
    fcntl(pty, F_SETFL, O_NONBLOCK);
    for (int64_t due = wall_us();;) {
        const int64_t early_us = due - wall_us();
        const struct timespec rest = {0, early_us > 0 ? early_us * 1000 : 0};
        struct pollfd requests = {STDIN_FILENO, POLLIN, 0};
        if (ppoll(&requests, 1, &rest, NULL) > 0) answer_request();
        const int64_t lag_us = wall_us() - due;
        if (lag_us < 0) continue;
        if (lag_us > MAX_LAG_US) due += lag_us; /* time lost in a stall is not made up */
        read_pty();
        run_until(avr->cycle + SLICE_US * CYCLES_PER_US);
        due += SLICE_US;
    }
}

int main(int argc, char **argv) {
    if (argc != 4) die("usage: chip MCU HEX_FILE PTY_FD");
    news = open_memstream(&news_text, &news_size);
    load(argv[1], argv[2]);
    pty = atoi(argv[3]);
    paced = pty >= 0;
    if (paced) run_paced();
    for (;;) answer_request();
}
