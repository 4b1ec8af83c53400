#include "emu/guest_reports.h"

#include "emu/code_events.h"

#include <errno.h>

enum { TEXT_SIZE = 4096, MOST_TEXTS = 3 };

static_assert(+GP_GUEST_GC == GP_STATE_GC && +GP_GUEST_OTHER == GP_STATE_OTHER,
              "guest.h and guestprof.h number states alike");

struct message {
    uint64_t words[GP_GUEST_WORDS];
    char texts[MOST_TEXTS][TEXT_SIZE];
    unsigned text_count;
};

/* The text that one of the words points at; empty if it cannot be read. */
static const char *text_at(const gp_machine *machine, struct message *message, unsigned word)
{
    uint64_t address = message->words[word];
    char *text = message->texts[message->text_count++];
    long length =
        address ? gp_memory_read_string(machine->memory, address, text, TEXT_SIZE) : -EFAULT;
    if (length == -ENAMETOOLONG && gp_memory_read(machine->memory, address, text, TEXT_SIZE - 1))
        length = TEXT_SIZE - 1;
    text[length < 0 ? 0 : length] = '\0';
    return text;
}

static void take_code_event(gp_machine *machine, enum gp_guest_verb verb, struct message *message)
{
    const uint64_t *words = message->words;
    gp_code_event event = {.address = words[0]};
    if (verb == GP_GUEST_CODE_CREATED) {
        event.type = GP_CODE_CREATED;
        event.size = words[1];
        event.kind = text_at(machine, message, 2);
        event.name = text_at(machine, message, 3);
        event.source = text_at(machine, message, 4);
        event.line = words[5];
    } else if (verb == GP_GUEST_CODE_MOVED) {
        event.type = GP_CODE_MOVED;
        event.target = words[1];
    } else if (verb == GP_GUEST_CODE_ALIAS) {
        event.type = GP_CODE_ALIAS;
        event.size = words[1];
        event.target = words[2];
    } else {
        event.type = GP_CODE_DELETED;
    }
    gp_apply_code_event(machine, &event);
}

int gp_take_guest_report(gp_machine *machine, uint64_t verb, uint64_t words_address)
{
    struct message message;
    message.text_count = 0;
    const uint64_t *words = message.words;
    unsigned word_size = machine->arch->word_size;
    for (unsigned i = 0; i < GP_GUEST_WORDS; i++)
        if (!gp_memory_get(machine->memory, words_address + i * word_size, word_size,
                           &message.words[i]))
            return 0;

    struct gp_guest_report report = {.verb = verb, .frame = words_address};
    switch (verb) {
    case GP_GUEST_CODE_CREATED ... GP_GUEST_CODE_ALIAS:
        take_code_event(machine, verb, &message);
        return 0;
    case GP_GUEST_SET_STATE:
        report.old_state = machine->thread->state;
        report.new_state = words[0] < GP_STATE_COUNT ? words[0] : GP_STATE_OTHER;
        machine->thread->state = report.new_state;
        break;
    case GP_GUEST_REGION_START:
    case GP_GUEST_REGION_STOP:
        report.region = text_at(machine, &message, 0);
        break;
    case GP_GUEST_BACKTRACE:
        report.backtrace = words[0];
        report.backtrace_count = words[1];
        break;
    case GP_GUEST_TRANSITION:
        report.object = words[0];
        report.old_kind = text_at(machine, &message, 1);
        report.old_storage = words[2];
        report.new_kind = text_at(machine, &message, 3);
        report.new_storage = words[4];
        break;
    default:
        return 0;
    }
    GP_NOTIFY(machine, guest_reported, &report);
    return report.old_state;
}
