#include "cli/firmware.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    KEY_RAW = 0x1100,
    KEY_BASE,
    KEY_ENTRY,
    KEY_SYMBOLS,
    KEY_REGISTER,
    KEY_SHOW,
    KEY_BARE,
    KEY_CPU,
    KEY_MEMORY,
    KEY_CONSTANT,
    KEY_CONSOLE,
};

static const struct argp_option options[] = {
    {"raw", KEY_RAW, "TARGET", 0, "PROGRAM is a flat binary, Intel HEX or S-records for this CPU",
     0},
    {"base", KEY_BASE, "ADDR", 0, "Load a flat binary here", 0},
    {"entry", KEY_ENTRY, "ADDR", 0, "Start here (default: the file's entry, or its first address)",
     0},
    {"symbols", KEY_SYMBOLS, "FILE", 0, "Take names from this ELF file, or this output of nm", 0},
    {"register", KEY_REGISTER, "NAME=VALUE", 0, "Start with this value in a register", 0},
    {"show", KEY_SHOW, "NAME[,NAME...]", 0, "Print these registers at the end", 0},
    {"bare", KEY_BARE, nullptr, 0,
     "Run an ELF file with no operating system, even if it looks like a Linux program", 0},
    {"cpu", KEY_CPU, "NAME", 0, "by default as the ELF file says", 0},
    {"memory", KEY_MEMORY, "ADDR:SIZE", 0, "Add RAM", 0},
    {"constant", KEY_CONSTANT, "ADDR:SIZE[=VALUE]", 0,
     "Each 32 bits of this range read as VALUE (default: 0), and writes are ignored", 0},
    {"console", KEY_CONSOLE, "ADDR", 0, "Print each byte that is written to this address", 0},
    {},
};

/* It may be negative. */
static uint64_t parse_value(const char *option, const char *text)
{
    return *text == '-' ? -parse_number(option, text + 1) : parse_number(option, text);
}

/* As in a linker script, 64K is 65536. */
static uint64_t parse_size(const char *option, const char *text)
{
    char binary[64];
    uint64_t size;
    snprintf(binary, sizeof binary, "%si", text);
    return read_number(binary, &size) && size ? size : parse_count(option, text);
}

static void add_area(gp_area **areas, const char *option, char *text, bool takes_value)
{
    char *size = strchr(text, ':'), *value = takes_value && size ? strchr(size, '=') : nullptr;
    if (!size)
        fail("%s takes ADDR:SIZE, such as 0x20000000:64K, not '%s'", option, text);
    *size++ = '\0';
    if (value)
        *value++ = '\0';
    uint64_t word = value ? parse_value(option, value) : 0;
    if (word > UINT32_MAX && -word > INT32_MAX)
        fail("%s takes a value of 32 bits, not %s", option, value);
    size_t count = 0;
    while (*areas && (*areas)[count].size)
        count++;
    *areas = allocated(reallocarray(*areas, count + 2, sizeof **areas));
    (*areas)[count] = (gp_area){parse_number(option, text), parse_size(option, size), word};
    (*areas)[count + 1] = (gp_area){};
}

static void add_register(gp_register_value **registers, char *text)
{
    char *value = strchr(text, '=');
    if (!value)
        fail("--register takes NAME=VALUE, not '%s'", text);
    *value++ = '\0';
    size_t count = 0;
    while (*registers && (*registers)[count].name)
        count++;
    *registers = allocated(reallocarray(*registers, count + 2, sizeof **registers));
    (*registers)[count] = (gp_register_value){text, parse_value("--register", value)};
    (*registers)[count + 1] = (gp_register_value){};
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct firmware *firmware = state->input;
    gp_firmware *given = &firmware->options;
    switch (key) {
    case KEY_RAW:
        given->target = argument;
        break;
    case KEY_BASE:
        given->has_base = true;
        given->base = parse_number("--base", argument);
        break;
    case KEY_ENTRY:
        given->has_entry = true;
        given->entry = parse_number("--entry", argument);
        break;
    case KEY_SYMBOLS:
        given->symbols = argument;
        break;
    case KEY_REGISTER:
        add_register(&firmware->registers, argument);
        given->registers = firmware->registers;
        break;
    case KEY_SHOW:
        firmware->shown = argument;
        break;
    case KEY_BARE:
        break;
    case KEY_CPU:
        given->cpu = argument;
        break;
    case KEY_MEMORY:
        add_area(&firmware->memory, "--memory", argument, false);
        given->memory = firmware->memory;
        break;
    case KEY_CONSTANT:
        add_area(&firmware->constants, "--constant", argument, true);
        given->constants = firmware->constants;
        break;
    case KEY_CONSOLE:
        given->has_console = true;
        given->console = parse_number("--console", argument);
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    firmware->is_wanted = true;
    return 0;
}

static char *filter_help(int key, const char *text, void *)
{
    const char *names[MOST_CHOICES + 1] = {};
    for (size_t i = 0; i < MOST_CHOICES; i++)
        names[i] = gp_cpu_name(i);
    return key == KEY_RAW || key == KEY_CPU ? describe_choices(names, text) : (char *)text;
}

const struct argp firmware_argp = {
    .options = options, .parser = parse_option, .help_filter = filter_help};

static void read_shown(const struct firmware *firmware, gp_machine *machine, bool prints)
{
    char *names = firmware->shown ? allocated(strdup(firmware->shown)) : nullptr, *rest = names;
    for (const char *name; (name = strsep(&rest, ","));) {
        gp_error error;
        uint64_t value;
        if (!gp_machine_read_register(machine, name, &value, &error))
            fail("%s", error.message);
        if (prints)
            printf("%s = %" PRIu64 " (0x%" PRIx64 ")\n", name, value, value);
    }
    free(names);
}

void check_firmware(const struct firmware *firmware, gp_machine *machine)
{
    read_shown(firmware, machine, false);
}

void report_firmware(const struct firmware *firmware, gp_machine *machine,
                     const gp_outcome *outcome)
{
    enum { PAGE = 4096 };
    uint64_t page = outcome->address / PAGE * PAGE;
    if (outcome->end == GP_END_EXITED && *outcome->fault)
        say("the guest has ended: %s", outcome->fault);
    if (outcome->lacks_memory)
        say("if that address is right, map it: --memory 0x%" PRIx64 ":4K for RAM, or --constant "
            "0x%" PRIx64 ":4K=0 for a device",
            page, page);
    read_shown(firmware, machine, true);
}

void free_firmware(struct firmware *firmware)
{
    free(firmware->memory);
    free(firmware->constants);
    free(firmware->registers);
}
