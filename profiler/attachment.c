#include "profiler/attachment.h"

#include "arch/unicorn_port.h"
#include "base/array.h"
#include "base/bytes.h"
#include "base/error.h"
#include "emu/code_events.h"
#include "loader/image.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

/* Unicorn's pages are as small as this on ARM, and no block spans more than two. */
enum { PIECE_SIZE = 1024, LONGEST_BLOCK = 2 * GP_PAGE_SIZE, BLOCK_SLOTS = 1 << 14 };

struct block {
    uint64_t address;
    uint16_t size, count, mode;
};

/* A copy of some guest memory, which the walker may hold on to for a whole walk. */
struct piece {
    uint64_t start;
    uint8_t bytes[PIECE_SIZE];
};

struct gp_attachment {
    gp_machine *machine;
    struct gp_unicorn unicorn;
    uc_hook hook;
    struct gp_decoder *decoder;
    struct gp_walker *walker;
    struct gp_observer observer;
    struct gp_thread thread;
    uint64_t pc;
    atomic_bool starts_afresh;
    GP_ARRAY(struct piece *) pieces;
    size_t pieces_used;
    struct block blocks[BLOCK_SLOTS];
};

/* ---- The walker's view --------------------------------------------------------------------- */

struct gp_walker *gp_attachment_walker(const struct gp_attachment *attachment)
{
    return attachment->walker;
}

uint64_t gp_attachment_pc(const struct gp_attachment *attachment)
{
    return attachment->pc;
}

uint64_t gp_attachment_register(struct gp_attachment *attachment, unsigned reg)
{
    return gp_unicorn_get(&attachment->unicorn,
                          attachment->unicorn.arch->unicorn->general_ids[reg]);
}

void gp_attachment_forget_memory(struct gp_attachment *attachment)
{
    attachment->pieces_used = 0;
}

static uint64_t read_register(void *attachment, unsigned reg)
{
    return gp_attachment_register(attachment, reg);
}

static struct piece *find_piece(struct gp_attachment *attachment, uint64_t start)
{
    enum { RECENT = 8 }; /* a walk goes up the stack, and seldom back */
    size_t used = attachment->pieces_used;
    for (size_t i = used; i > 0 && i + RECENT > used; i--)
        if (attachment->pieces.items[i - 1]->start == start)
            return attachment->pieces.items[i - 1];
    if (used == attachment->pieces.count) {
        struct piece *added = malloc(sizeof *added);
        if (!added || !gp_array_push(&attachment->pieces, added)) {
            free(added);
            return nullptr;
        }
    }
    struct piece *piece = attachment->pieces.items[used];
    if (uc_mem_read(attachment->unicorn.uc, start, piece->bytes, PIECE_SIZE) != UC_ERR_OK)
        return nullptr;
    piece->start = start;
    attachment->pieces_used++;
    return piece;
}

static bool find_bytes(void *attachment, uint64_t address, struct gp_span *span)
{
    const struct piece *piece = find_piece(attachment, gp_align_down(address, PIECE_SIZE));
    if (piece)
        *span = (struct gp_span){piece->start, piece->start + PIECE_SIZE, piece->bytes};
    return piece != nullptr;
}

static bool find_code(void *context, uint64_t address, struct gp_code_mapping *mapping)
{
    const struct gp_attachment *attachment = context;
    struct gp_code_point point = gp_code_map_find_mapping(&attachment->machine->code, address);
    const struct gp_code *code = point.code;
    if (!code)
        return false;
    *mapping = (struct gp_code_mapping){.start = code->start, .end = code->start + code->size};
    if (code->file &&
        gp_image_bias(gp_file_image(code->file, nullptr), point.offset, address, &mapping->bias))
        mapping->file = code->file;
    return true;
}

/* ---- Counting ------------------------------------------------------------------------------ */

/* Code in no file is known by the region of the engine's that it is in. */
static void learn_region(struct gp_attachment *attachment, uint64_t address)
{
    uc_mem_region *regions;
    uint32_t count;
    if (gp_code_map_find_mapping(&attachment->machine->code, address).code ||
        uc_mem_regions(attachment->unicorn.uc, &regions, &count) != UC_ERR_OK)
        return;
    for (uint32_t i = 0; i < count; i++) {
        struct gp_range gap = {.start = regions[i].begin, .end = regions[i].end + 1};
        if (gap.start <= address && address < gap.end) {
            gp_code_map_narrow_to_gap(&attachment->machine->code, address, &gap);
            gp_map_code(attachment->machine, &(struct gp_region){.range = gap});
        }
    }
    uc_free(regions);
}

/* Counts the block's instructions up to `most`, and gives the offset of the one after them. */
static unsigned count_instructions(struct gp_attachment *attachment, const struct block *block,
                                   uint64_t most, unsigned *offset)
{
    uint8_t bytes[LONGEST_BLOCK];
    unsigned count = 0;
    *offset = 0;
    if (uc_mem_read(attachment->unicorn.uc, block->address, bytes, block->size) != UC_ERR_OK)
        return 0;
    for (; *offset < block->size && count < most; count++)
        *offset += attachment->unicorn.arch->length(attachment->decoder,
                                                    (block->address + *offset) | block->mode,
                                                    bytes + *offset, block->size - *offset);
    return count;
}

static struct block learn_block(struct gp_attachment *attachment, uint64_t address, uint32_t size)
{
    const struct gp_unicorn_port *port = attachment->unicorn.arch->unicorn;
    struct block block = {address, MIN(size, LONGEST_BLOCK), 0,
                          port->block_start ? port->block_start(&attachment->unicorn).mode : 0};
    unsigned ignored;
    block.count = count_instructions(attachment, &block, UINT64_MAX, &ignored);
    learn_region(attachment, address);
    return block;
}

static struct block *slot_for(struct gp_attachment *attachment, uint64_t address)
{
    return &attachment->blocks[(address >> 1) % BLOCK_SLOTS];
}

[[gnu::noinline]] static void attend(struct gp_attachment *attachment, uint64_t address,
                                     uint32_t size)
{
    gp_machine *machine = attachment->machine;
    bool paused = gp_machine_pause(machine);
    struct block block = *slot_for(attachment, address);
    if (block.address != address || block.size != size)
        block = learn_block(attachment, address, size);
    *slot_for(attachment, address) = block;
    attachment->pc = address | block.mode;
    if (atomic_exchange(&attachment->starts_afresh, false)) {
        attachment->thread.entry_pc = attachment->pc;
        attachment->thread.entry_sp = gp_attachment_register(attachment, machine->arch->sp);
    }

    uint64_t first = gp_machine_instructions(machine), next = UINT64_MAX;
    machine->running = true;
    GP_EACH_OBSERVER (observer, machine) {
        while (observer->alarm && observer->alarm_at < first + block.count) {
            unsigned offset;
            count_instructions(attachment, &block,
                               observer->alarm_at - MIN(first, observer->alarm_at), &offset);
            observer->alarm(observer->context, attachment->pc + offset);
        }
        next = observer->alarm ? MIN(next, observer->alarm_at) : next;
    }
    machine->running = false;
    machine->executed = first + block.count;
    machine->attention_at = next;
    if (machine->visitors > paused)
        machine->attention_at = 0;
    if (gp_machine_take_stop(machine))
        uc_emu_stop(attachment->unicorn.uc);
    gp_machine_resume(machine, paused);
}

static void on_block(uc_engine *, uint64_t address, uint32_t size, void *context)
{
    struct gp_attachment *attachment = context;
    gp_machine *machine = attachment->machine;
    const struct block *block = slot_for(attachment, address);
    uint64_t executed =
        atomic_load_explicit(&machine->executed, memory_order_relaxed) + block->count;
    if (block->address == address && block->size == size &&
        executed <= atomic_load_explicit(&machine->attention_at, memory_order_relaxed))
        atomic_store_explicit(&machine->executed, executed, memory_order_relaxed);
    else
        attend(attachment, address, size);
}

/* ---- Life ---------------------------------------------------------------------------------- */

static void on_code_changed(void *context, const struct gp_code_change *change)
{
    struct gp_attachment *attachment = context;
    uint64_t end = change->address + change->size;
    if (change->verb == GP_CHANGE_MAP)
        gp_walker_code_changed(attachment->walker, change->address, end);
    for (uint64_t i = 0; i < MIN(change->size, 2 * (uint64_t)BLOCK_SLOTS); i += 2)
        slot_for(attachment, change->address + i)->size = 0;
}

static void on_closing(void *context)
{
    struct gp_attachment *attachment = context;
    if (attachment->hook)
        uc_hook_del(attachment->unicorn.uc, attachment->hook);
    if (attachment->walker)
        gp_walker_release(attachment->walker);
    if (attachment->decoder)
        gp_decoder_destroy(attachment->decoder);
    GP_ARRAY_EACH (piece, &attachment->pieces)
        free(*piece);
    gp_array_free(&attachment->pieces);
    free(attachment);
}

static const struct gp_arch *arch_of(uc_engine *uc)
{
    const int widths = UC_MODE_16 | UC_MODE_32 | UC_MODE_64;
    size_t kind, mode;
    if (uc_query(uc, UC_QUERY_ARCH, &kind) || uc_query(uc, UC_QUERY_MODE, &mode))
        return nullptr;
    for (const struct gp_arch *const *arch = gp_arches; *arch; arch++) {
        const struct gp_unicorn_port *port = (*arch)->unicorn;
        if (port->arch == kind && !((port->mode ^ mode) & widths) &&
            (*arch)->big_endian == !!(mode & UC_MODE_BIG_ENDIAN))
            return *arch;
    }
    return nullptr;
}

static bool attach(gp_machine *machine, uc_engine *uc, gp_error *error)
{
    const struct gp_arch *arch = arch_of(uc);
    if (!arch)
        return gp_fail(error, GP_ERROR_USAGE, "the engine's CPU or mode is none of our targets");
    struct gp_attachment *attachment = calloc(1, sizeof *attachment);
    if (!attachment)
        return gp_out_of_memory(error);
    attachment->machine = machine;
    attachment->unicorn = (struct gp_unicorn){.arch = arch, .uc = uc};
    attachment->thread = (struct gp_thread){.id = 1, .number = 1};
    attachment->starts_afresh = true;
    attachment->observer = (struct gp_observer){
        .context = attachment, .code_changed = on_code_changed, .closing = on_closing};
    gp_machine_observe(machine, &attachment->observer);
    machine->attachment = attachment;
    machine->arch = arch;
    machine->thread = &attachment->thread;

    attachment->decoder = gp_decoder_create(arch, false);
    attachment->walker = gp_walker_create(
        &(struct gp_guest_view){attachment, read_register, find_bytes, find_code, nullptr});
    if (!attachment->decoder || !attachment->walker)
        return gp_out_of_memory(error);
    /* Code that the engine has translated already would not call a new hook. */
    uc_err result = uc_hook_add(uc, &attachment->hook, UC_HOOK_BLOCK, on_block, attachment, 1, 0);
    if (result == UC_ERR_OK)
        result = uc_ctl(uc, UC_CTL_WRITE(UC_CTL_TB_FLUSH, 0));
    return result == UC_ERR_OK ||
           gp_fail(error, GP_ERROR_SYSTEM, "Unicorn: %s", uc_strerror(result));
}

gp_machine *gp_machine_attach(struct uc_struct *engine, gp_error *error)
{
    gp_machine *machine = gp_machine_create(nullptr, error);
    if (!machine || attach(machine, engine, error))
        return machine;
    gp_machine_destroy(machine);
    return nullptr;
}

void gp_machine_mark_root(gp_machine *machine)
{
    if (machine->attachment)
        machine->attachment->starts_afresh = true;
    machine->attention_at = 0;
}

static bool map_file(gp_machine *machine, struct gp_file *file, uint64_t bias, gp_error *error)
{
    const struct gp_image *image = gp_file_image(file, error);
    if (!image)
        return false;
    const struct gp_layout *layout = gp_image_layout(image);
    if (layout->arch != machine->arch)
        return gp_fail(error, GP_ERROR_BAD_FILE, "%s is for %s, but the engine is %s",
                       gp_file_path(file), layout->arch->name, machine->arch->name);
    for (size_t i = 0; i < layout->segment_count; i++) {
        const struct gp_segment *segment = &layout->segments[i];
        uint64_t start = (segment->address + bias) & gp_low_bits(8 * machine->arch->word_size);
        struct gp_region region = {.range = {.start = start, .end = start + segment->file_size},
                                   .file = file,
                                   .offset = segment->offset};
        if (segment->access & GP_EXECUTE && start < region.range.end &&
            !gp_map_code(machine, &region))
            return gp_out_of_memory(error);
    }
    return true;
}

bool gp_machine_add_file(gp_machine *machine, const char *path, uint64_t bias, gp_error *error)
{
    if (!machine->attachment)
        return gp_fail(error, GP_ERROR_USAGE, "only an attached machine needs to be told of files");
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return gp_fail(error, errno == ENOENT ? GP_ERROR_NOT_FOUND : GP_ERROR_BAD_FILE, "%s: %s",
                       path, strerror(errno));
    struct gp_file *file = gp_file_create(descriptor, path, nullptr);
    close(descriptor);
    if (!file)
        return gp_out_of_memory(error);
    bool paused = gp_machine_pause(machine);
    bool added = map_file(machine, file, bias, error);
    gp_machine_resume(machine, paused);
    gp_file_release(file);
    return added;
}
