/* Built with inlining and tail calls off, so that each call here is a frame. */
#include "workload.h"

#include <stddef.h>
#include <stdint.h>

#define READINGS 64
#define RULES 4

static uint32_t noise_state = 1;
static int32_t readings[READINGS];
static int32_t scratch[READINGS];
static int32_t variables[4];
static uint8_t message[512];
static size_t message_size;
static volatile uint32_t outputs;

static uint32_t noise(void)
{
    noise_state = noise_state * 1664525U + 1013904223U;
    return noise_state >> 16;
}

/* ---- The sensor task: reads a bus, takes medians and transforms. ---- */

static uint32_t bus_clock_bit(void)
{
    return noise() & 1;
}

static uint32_t bus_read_byte(void)
{
    uint32_t byte = 0;
    for (int bit = 0; bit < 8; bit++) {
        byte = byte << 1 | bus_clock_bit();
    }
    return byte;
}

static int32_t calibrate(uint32_t raw)
{
    return (int32_t)(raw * 25 / 16) - 400;
}

static int32_t read_register(void)
{
    uint32_t high = bus_read_byte();
    return calibrate((high & 15) << 8 | bus_read_byte());
}

static void acquire(void)
{
    for (int i = 0; i < READINGS; i++) {
        readings[i] = read_register();
    }
}

static int comes_first(int32_t a, int32_t b)
{
    return a <= b;
}

static void copy_values(int32_t *to, const int32_t *from, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        to[i] = from[i];
    }
}

static void merge(int32_t *values, size_t half, size_t count)
{
    size_t left = 0;
    size_t right = half;
    for (size_t i = 0; i < count; i++) {
        int take_left = right == count || (left < half && comes_first(values[left], values[right]));
        scratch[i] = values[take_left ? left++ : right++];
    }
    copy_values(values, scratch, count);
}

static void sort(int32_t *values, size_t count)
{
    if (count > 1) {
        sort(values, count / 2);
        sort(values + count / 2, count - count / 2);
        merge(values, count / 2, count);
    }
}

static int32_t saturate(int32_t value)
{
    return value > 32767 ? 32767 : value < -32768 ? -32768 : value;
}

static void butterfly(int32_t *a, int32_t *b)
{
    int32_t sum = saturate(*a + *b);
    *b = saturate(*a - *b);
    *a = sum;
}

static void transform(int32_t *values, size_t count)
{
    if (count > 1) {
        transform(values, count / 2);
        transform(values + count / 2, count / 2);
        for (size_t i = 0; i < count / 2; i++) {
            butterfly(&values[i], &values[i + count / 2]);
        }
    }
}

static void extract_features(void)
{
    int32_t window[READINGS];

    copy_values(window, readings, READINGS);
    sort(window, READINGS);
    variables[0] = window[READINGS / 2];
    variables[1] = window[READINGS - 1] - window[0];
    copy_values(window, readings, READINGS);
    transform(window, READINGS);
    variables[2] = window[1] / 8;
    variables[3] = window[2] / 8;
}

static void sensor_job(void)
{
    acquire();
    extract_features();
}

/* ---- The rule task: evaluates the user's formulas. ---- */

static const char *formula;

static int32_t parse_sum(void);

static int is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static char peek(void)
{
    while (*formula == ' ') {
        formula++;
    }
    return *formula;
}

static int accept(char wanted)
{
    int found = peek() == wanted;
    formula += found;
    return found;
}

static int32_t parse_number(void)
{
    int32_t number = 0;
    while (is_digit(*formula)) {
        number = number * 10 + *formula++ - '0';
    }
    return number;
}

static int32_t parse_operand(void)
{
    if (accept('-')) {
        return -parse_operand();
    }
    if (accept('(')) {
        int32_t value = parse_sum();
        accept(')');
        return value;
    }
    return is_digit(peek()) ? parse_number() : variables[*formula++ - 'a'];
}

static int32_t parse_product(void)
{
    int32_t value = parse_operand();
    while (accept('*')) {
        value = saturate(value * saturate(parse_operand()) / 16);
    }
    return value;
}

static int32_t parse_sum(void)
{
    int32_t value = parse_product();
    for (;;) {
        if (accept('+')) {
            value = saturate(value + parse_product());
        } else if (accept('-')) {
            value = saturate(value - parse_product());
        } else {
            return value;
        }
    }
}

static void apply_rule(const char *rule)
{
    formula = rule;
    outputs = outputs << 1 | (parse_sum() > 0);
}

static void rule_job(void)
{
    static const char *const rules[RULES] = {
        "(a - 2500) * 3 + (b - 4000) * (c + 12)",
        "a * (b - (c + d) * 2) - 1800",
        "-(c * c + d * d) + 900 * (a - 100)",
        "((a + b) * 5 - (c - d) * 7) * 2 + 40",
    };
    for (uint32_t i = 0, count = 4 + noise() % 12; i < count; i++) {
        apply_rule(rules[noise() % RULES]);
    }
}

/* ---- The network task: formats a report and sends it through three layers. ---- */

static void put_byte(uint8_t byte)
{
    message[message_size++ % sizeof message] = byte;
}

static void put_digits(uint32_t number)
{
    if (number >= 10) {
        put_digits(number / 10);
    }
    put_byte((uint8_t)('0' + number % 10));
}

static void put_integer(int32_t number)
{
    if (number < 0) {
        put_byte('-');
    }
    put_digits((uint32_t)(number < 0 ? -number : number));
}

static void put_text(const char *text)
{
    while (*text != '\0') {
        put_byte((uint8_t)*text++);
    }
}

static void put_array(const char *name, const int32_t *values, size_t count)
{
    put_text(name);
    for (size_t i = 0; i < count; i++) {
        put_byte(i == 0 ? '[' : ',');
        put_integer(values[i]);
    }
    put_byte(']');
}

static void format_report(void)
{
    message_size = 0;
    put_array("{\"features\":", variables, 4);
    put_array(",\"readings\":", readings, 16 + noise() % 32);
    put_text("}\n");
}

static uint32_t rotate(uint32_t word, int bits)
{
    return word << bits | word >> (32 - bits);
}

static uint32_t cipher_round(uint32_t state)
{
    return (rotate(state, 7) + 0x9E3779B9U) ^ rotate(state, 19);
}

static void encrypt(uint8_t *bytes, size_t size)
{
    uint32_t state = noise();
    for (size_t i = 0; i < size; i++) {
        state = cipher_round(state);
        bytes[i] ^= (uint8_t)state;
    }
}

static uint32_t crc_step(uint32_t crc, uint8_t byte)
{
    crc ^= byte;
    for (int bit = 0; bit < 8; bit++) {
        crc = crc >> 1 ^ (crc & 1 ? 0xA001U : 0);
    }
    return crc;
}

static void radio_write(uint8_t byte)
{
    outputs = byte;
}

static void link_write_escaped(uint8_t byte)
{
    if (byte == 0x7E || byte == 0x7D) {
        radio_write(0x7D);
        byte ^= 0x20;
    }
    radio_write(byte);
}

static void link_send(const uint8_t *bytes, size_t size)
{
    uint32_t crc = 0xFFFF;
    for (size_t i = 0; i < size; i++) {
        crc = crc_step(crc, bytes[i]);
        link_write_escaped(bytes[i]);
    }
    link_write_escaped((uint8_t)crc);
    link_write_escaped((uint8_t)(crc >> 8));
}

static void transport_send(uint8_t *bytes, size_t size)
{
    for (size_t sent = 0; sent < size; sent += 48) {
        size_t piece = size - sent < 48 ? size - sent : 48;
        encrypt(bytes + sent, piece);
        link_send(bytes + sent, piece);
    }
}

static void publish(void)
{
    format_report();
    transport_send(message, message_size);
}

static void network_job(void)
{
    publish();
}

static void dispatch(void (*job)(void))
{
    job();
}

void workload_run_task(unsigned task)
{
    static void (*const jobs[WORKLOAD_TASKS])(void) = {sensor_job, rule_job, network_job};
    dispatch(jobs[task]);
}

/* ---- The maze. ---- */

static void maze_0(uint32_t path)
{
    for (uint32_t i = 0; i < 200; i++) {
        outputs = path;
    }
}

#define MAZE_LEVEL(name, inner)                                                                    \
    static void name(uint32_t path)                                                                \
    {                                                                                              \
        if (path & 1) {                                                                            \
            inner(path >> 1);                                                                      \
            outputs = 1;                                                                           \
        } else {                                                                                   \
            inner(path >> 1);                                                                      \
            noise_state++;                                                                         \
        }                                                                                          \
    }

MAZE_LEVEL(maze_1, maze_0)
MAZE_LEVEL(maze_2, maze_1)
MAZE_LEVEL(maze_3, maze_2)
MAZE_LEVEL(maze_4, maze_3)
MAZE_LEVEL(maze_5, maze_4)
MAZE_LEVEL(maze_6, maze_5)
MAZE_LEVEL(maze_7, maze_6)
MAZE_LEVEL(maze_8, maze_7)

void workload_run_maze(void)
{
    maze_8(noise());
}
