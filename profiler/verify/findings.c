/* Failed checks, grouped by site, and the sites that a user has accepted. */
#include "profiler/verify/verifier.h"

#include "base/error.h"
#include "emu/code_events.h"
#include "profiler/spot.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <sys/param.h>

static struct gp_found_frame find_frame(const gp_machine *machine, struct gp_frame frame)
{
    uint64_t address = gp_frame_address(machine->arch, &frame);
    return (struct gp_found_frame){gp_machine_code_at(machine, address), frame.pc - address};
}

static void release_finding(void *item)
{
    struct gp_finding *finding = item;
    gp_code_release(finding->key.point.code);
    for (unsigned i = 0; i < finding->expected_count + finding->walked_count; i++)
        gp_code_release(finding->frames[i].point.code);
    free(finding);
}

static size_t finding_size(size_t frames)
{
    return sizeof(struct gp_finding) + frames * sizeof(struct gp_found_frame);
}

/* Takes a new finding, or NULL, into the table. */
static struct gp_finding *keep(struct gp_verifier *verifier, struct gp_finding *finding,
                               struct gp_finding_key key)
{
    if (!finding)
        return nullptr;
    finding->key = key;
    finding->count = 0;
    gp_code_retain(key.point.code);
    for (unsigned i = 0; i < finding->expected_count + finding->walked_count; i++)
        gp_code_retain(finding->frames[i].point.code);
    if (gp_table_add(&verifier->findings, finding, &finding->key, sizeof key))
        return finding;
    release_finding(finding);
    return nullptr;
}

static struct gp_finding *make_finding(struct gp_verifier *verifier,
                                       const struct gp_failure *failure, uint64_t site)
{
    const struct gp_stack *stack = verifier->shadow->stack;
    size_t depth = failure->depth;
    size_t expected = MIN(stack->frames.count - depth, (size_t)GP_FINDING_FRAMES);
    size_t walked = MIN(verifier->walked.count - depth, (size_t)GP_FINDING_FRAMES);
    struct gp_finding *finding = malloc(finding_size(expected + walked));
    if (!finding)
        return nullptr;
    *finding = (struct gp_finding){.depth = depth,

                                   .function = gp_stack_top(stack)->entry->function,
                                   .expected_count = expected,
                                   .walked_count = walked};
    gp_disassemble_live(verifier->machine, verifier->shadow->atlas.decoder, site,
                        finding->instruction);
    uint64_t pc = verifier->walked.items[0].pc;
    for (size_t i = 0; i < expected; i++)
        finding->frames[i] = find_frame(verifier->machine, gp_true_frame(stack, pc, depth + i));
    for (size_t i = 0; i < walked; i++)
        finding->frames[expected + i] =
            find_frame(verifier->machine, verifier->walked.items[depth + i]);
    return finding;
}

struct gp_finding *gp_add_finding(struct gp_verifier *verifier, const struct gp_failure *failure)
{
    const struct gp_stack *stack = verifier->shadow->stack;
    uint64_t site = failure->depth ? stack->frames.items[stack->frames.count - failure->depth].call
                                   : verifier->walked.items[0].pc;
    struct gp_finding_key key = {gp_machine_code_at(verifier->machine, site), failure->problem,
                                 failure->author, failure->registers};
    struct gp_finding *finding = gp_table_find(&verifier->findings, &key, sizeof key);
    if (!finding && !(finding = keep(verifier, make_finding(verifier, failure, site), key)))
        return nullptr;
    finding->count++;
    return finding;
}

bool gp_downgrade_finding(struct gp_verifier *verifier, struct gp_finding *finding)
{
    struct gp_finding_key key = finding->key;
    key.problem = GP_PROBLEM_TRUNCATED;
    struct gp_finding *lesser = gp_table_find(&verifier->findings, &key, sizeof key);
    if (!lesser) {
        size_t size = finding_size(finding->expected_count + finding->walked_count);
        if ((lesser = malloc(size)))
            memcpy(lesser, finding, size);
        if (!(lesser = keep(verifier, lesser, key)))
            return false;
    }
    finding->count--;
    lesser->count++;
    return true;
}

void gp_clear_findings(struct gp_verifier *verifier)
{
    gp_table_clear(&verifier->findings, release_finding);
}

uint32_t gp_finding_registers(const struct gp_verifier *verifier, const struct gp_finding *finding)
{
    return finding->key.registers & gp_kept_registers(verifier, finding->function);
}

uint64_t gp_finding_count(const struct gp_verifier *verifier, const struct gp_finding *finding)
{
    bool excused = finding->key.registers && !gp_finding_registers(verifier, finding);
    return excused ? 0 : finding->count;
}

gp_verify_totals gp_verifier_totals(const gp_verifier *verifier)
{
    gp_verify_totals totals = {.checked = verifier->checked,
                               .right = verifier->checked,
                               .backtraces = verifier->backtraces};
    GP_TABLE_EACH (struct gp_finding, finding, &verifier->findings) {
        uint64_t count = gp_finding_count(verifier, finding);
        bool is_wrong = finding->key.problem != GP_PROBLEM_TRUNCATED;
        uint64_t twice = count ? finding->also_truncated : 0;
        totals.right -= count - twice;
        totals.incomplete -= twice;
        *(is_wrong ? &totals.wrong : &totals.incomplete) += count;
        if (count && gp_is_accepted(verifier, finding))
            totals.accepted += count;
        else if (is_wrong)
            totals.newly_wrong += count;
    }
    totals.accepted = MIN(totals.accepted, totals.checked - totals.right - totals.newly_wrong);
    return totals;
}

/* ---- Accepted sites ------------------------------------------------------------------------- */

struct accepted {
    struct gp_table_entry entry;
    char name[];
};

/* A line is a name, and perhaps a comment after a space. */
static bool accept_line(struct gp_verifier *verifier, const char *line)
{
    line += strspn(line, " \t");
    size_t length = 0;
    while (line[length] &&
           (line[length] != '#' || (length && !isspace((unsigned char)line[length - 1]))))
        length++;
    while (length && isspace((unsigned char)line[length - 1]))
        length--;
    if (!length)
        return true;
    struct accepted *accepted = malloc(sizeof *accepted + length);
    if (accepted &&
        gp_table_add(&verifier->accepted, accepted, memcpy(accepted->name, line, length), length))
        return true;
    free(accepted);
    return false;
}

bool gp_read_accepted(struct gp_verifier *verifier, const char *path, gp_error *error)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    FILE *file = fopen(path, "re");
    char *line = nullptr;
    size_t capacity = 0, mark_size = strlen(byte_order_mark);
    bool enough_memory = true;
    while (file && enough_memory && getline(&line, &capacity, file) >= 0)
        enough_memory = accept_line(
            verifier, strncmp(line, byte_order_mark, mark_size) ? line : line + mark_size);
    bool whole = file && enough_memory && feof(file);
    if (!whole)
        gp_set_error(error, errno == ENOENT ? GP_ERROR_NOT_FOUND : GP_ERROR_BAD_FILE,
                     "cannot read %s: %s", path, strerror(errno));
    free(line);
    if (file)
        fclose(file);
    return whole;
}

bool gp_is_accepted(const struct gp_verifier *verifier, const struct gp_finding *finding)
{
    if (!gp_table_count(&verifier->accepted))
        return false;
    struct gp_spot spot;
    gp_spot_at_point(verifier->walker, finding->key.point, 0, &spot);
    const char *names[] = {spot.label, spot.function, spot.module};
    for (size_t i = 0; i < GP_COUNT(names); i++)
        if (gp_table_find(&verifier->accepted, names[i], strlen(names[i])))
            return true;
    return false;
}
