/* The walker on a made-up guest: a real library's code, random code, and hostile stacks. */
#include "allocations.h"
#include "unit.h"

#include "arch/frame_abi.h"
#include "arch/linux_abi.h"
#include "arch/trap.h"
#include "base/random.h"
#include "loader/image.h"
#include "loader/symbols.h"
#include "profiler/walk/walker.h"

#include <limits.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BIAS = 0x10000000, GENERATED = 0x40000000, STACK = 0x70000000, AREA = 0x1000 };
enum { LIBRARY_SPAN, GENERATED_SPAN, STACK_SPAN, SPANS };

struct guest {
    const struct gp_arch *arch;
    uint8_t *image; /* the library's file */
    size_t image_size;
    struct gp_file *library;
    struct gp_span spans[SPANS];
    uint8_t generated[AREA], stack[AREA];
    uint64_t registers[GP_WALK_REGISTERS];
    GP_ARRAY(uint64_t) return_addresses;
    uint64_t seed;
};

/* Those that this release has a cross toolchain for, and then a null. */
static const struct gp_arch *arches[16];

static int find_arches(void **)
{
    size_t count = 0;
    for (const struct gp_arch *const *arch = gp_arches; *arch; arch++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "/usr/%s/lib/libc.so.6", (*arch)->triplet);
        if (access(path, F_OK) == 0)
            arches[count++] = *arch;
    }
    return count == 0;
}

static uint64_t read_register(void *context, unsigned reg)
{
    return ((struct guest *)context)->registers[reg];
}

static bool find_bytes(void *context, uint64_t address, struct gp_span *span)
{
    const struct guest *guest = context;
    for (size_t i = 0; i < SPANS; i++) {
        *span = guest->spans[i];
        if (address >= span->start && address < span->end)
            return true;
    }
    return false;
}

static bool find_code(void *context, uint64_t address, struct gp_code_mapping *mapping)
{
    const struct guest *guest = context;
    struct gp_span span;
    if (!find_bytes(context, address, &span) || span.start == STACK)
        return false;
    *mapping = (struct gp_code_mapping){.start = span.start,
                                        .end = span.end,
                                        .file = span.start == GENERATED ? nullptr : guest->library,
                                        .bias = BIAS};
    return true;
}

static struct gp_walker *make_walker(struct guest *guest)
{
    return gp_walker_create(
        &(struct gp_guest_view){guest, read_register, find_bytes, find_code, nullptr});
}

static struct gp_file *make_file(const uint8_t *bytes, size_t size)
{
    int descriptor = memfd_create("library", 0);
    assert_int_equal(write(descriptor, bytes, size), size);
    struct gp_file *file = gp_file_create(descriptor, "library", nullptr);
    close(descriptor);
    return file;
}

/* The cross toolchain's ld.so: small, stripped, and with some assembly. */
static void load_library(struct guest *guest)
{
    static const char *const names[] = {"ld-linux.so.2", "ld-linux-armhf.so.3",
                                        "ld-linux-aarch64.so.1", "ld.so.1"};
    FILE *stream = nullptr;
    for (size_t i = 0; !stream && i < GP_COUNT(names); i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "/usr/%s/lib/%s", guest->arch->triplet, names[i]);
        stream = fopen(path, "rb");
    }
    struct stat status = {};
    assert_true(stream && fstat(fileno(stream), &status) == 0);
    guest->image = test_malloc(status.st_size);
    guest->image_size = fread(guest->image, 1, status.st_size, stream);
    fclose(stream);
    guest->library = make_file(guest->image, guest->image_size);
}

static uint64_t random_below(struct guest *guest, uint64_t limit)
{
    return gp_random(&guest->seed) % limit;
}

static uint64_t random_code_address(struct guest *guest, unsigned span_index)
{
    const struct gp_span *span = &guest->spans[span_index];
    uint64_t address = span->start + random_below(guest, span->end - span->start);
    return gp_align_down(address, guest->arch->frame_abi->alignment) |
           (guest->arch->mode_mask & (random_below(guest, 8) != 0));
}

static struct guest *make_guest(const struct gp_arch *arch)
{
    struct guest *guest = test_calloc(1, sizeof *guest);
    guest->arch = arch;
    load_library(guest);
    const struct gp_segment *code =
        gp_image_layout(gp_file_image(guest->library, nullptr))->segments;
    while (!(code->access & GP_EXECUTE))
        code++;
    guest->spans[LIBRARY_SPAN] = (struct gp_span){
        BIAS + code->address, BIAS + code->address + code->file_size, guest->image + code->offset};
    guest->spans[GENERATED_SPAN] = (struct gp_span){GENERATED, GENERATED + AREA, guest->generated};
    guest->spans[STACK_SPAN] = (struct gp_span){STACK, STACK + AREA, guest->stack};
    for (size_t i = 0; i < AREA; i++)
        guest->generated[i] = gp_random(&guest->seed);
    gp_trampoline_bytes(arch, arch->linux_abi->signals->trampolines, guest->generated);
    assert_true(gp_array_push(&guest->return_addresses, GENERATED));
    return guest;
}

static void free_guest(struct guest *guest)
{
    gp_file_release(guest->library);
    gp_array_free(&guest->return_addresses);
    test_free(guest->image);
    test_free(guest);
}

/* Mostly the kinds of word that a walk will follow: return addresses and pointers to the stack. */
static uint64_t random_word(struct guest *guest)
{
    switch (random_below(guest, 8)) {
    case 0:
        return gp_random(&guest->seed) & gp_low_bits(8 * guest->arch->word_size);
    case 1:
        return random_code_address(guest, random_below(guest, 2));
    case 2:
    case 3:
        return STACK + gp_align_down(random_below(guest, AREA), guest->arch->word_size);
    default:
        return guest->return_addresses.items[random_below(guest, guest->return_addresses.count)];
    }
}

static struct gp_walk_request random_state(struct guest *guest)
{
    const struct gp_arch *arch = guest->arch;
    for (size_t at = 0; at < AREA; at += arch->word_size)
        gp_put_integer(guest->stack + at, arch->word_size, arch->big_endian, random_word(guest));
    for (unsigned reg = 0; reg < GP_WALK_REGISTERS; reg++)
        guest->registers[reg] = random_word(guest);
    return (struct gp_walk_request){.arch = arch,
                                    .pc = random_code_address(guest, random_below(guest, 8) == 0),
                                    .sp = STACK + 8 * random_below(guest, AREA / 16),
                                    .entry_sp = STACK + AREA};
}

/* Returns a hash of the frames and their rules. */
static uint64_t walk(struct guest *guest, struct gp_walker *walker,
                     const struct gp_walk_request *request, size_t *depth)
{
    enum { MOST_FRAMES = 100 * AREA };
    struct gp_walk state;
    struct gp_code_mapping mapping;
    uint64_t hash = 0;
    gp_walk_begin(&state, walker, request);
    for (*depth = 0;; ++*depth) {
        uint64_t sp = state.frame.sp;
        bool more = gp_walk_next(&state);
        char text[GP_RULE_TEXT_SIZE];
        gp_rule_describe(state.rule, guest->arch, text);
        for (const char *letter = text; *letter; letter++)
            hash = 31 * hash + *letter;
        hash += state.frame.pc + state.frame.sp;
        if (!more)
            return hash + state.end;
        assert_true(*depth < MOST_FRAMES);
        if (state.frame.kind == GP_FRAME_CALLER) {
            assert_true(state.frame.sp >= sp);
            assert_true(find_code(guest, gp_frame_location(guest->arch, &state.frame), &mapping));
            assert_true(guest->return_addresses.count >= AREA ||
                        gp_array_push(&guest->return_addresses, state.frame.pc));
        }
    }
}

static void hostile_stacks_always_end(void **)
{
    for (const struct gp_arch *const *arch = arches; *arch; arch++) {
        struct guest *guest = make_guest(*arch);
        struct gp_walker *walker = make_walker(guest);
        size_t depth, deepest = 0;
        for (unsigned round = 0; round < 4000; round++) {
            struct gp_walk_request request = random_state(guest);
            request.choice = round % 2 ? GP_WALKER_AUTO : random_below(guest, GP_WALKER_CODE + 1);
            if (round % 16 == 0)
                request.sp = random_word(guest);
            walk(guest, walker, &request, &depth);
            deepest = depth > deepest ? depth : deepest;
        }
        assert_true(deepest >= 4); /* or these stacks would test little */
        gp_walker_release(walker);
        free_guest(guest);
    }
}

static void cycle_of_signal_frames_ends(void **)
{
    for (const struct gp_arch *const *each = arches; *each; each++) {
        const struct gp_arch *arch = *each;
        const struct gp_signals_abi *signals = arch->linux_abi->signals;
        struct guest *guest = make_guest(arch);
        struct gp_walker *walker = make_walker(guest);
        uint64_t sp = STACK + (arch->lr == GP_NO_REGISTER ? arch->word_size : 0);
        uint8_t *context = guest->stack + signals->frames[signals->trampolines->with_info].context;
        unsigned size = signals->context.slot_size;
        gp_put_integer(context + signals->context.pc, size, arch->big_endian, GENERATED);
        gp_put_integer(context + signals->context.general[arch->sp], size, arch->big_endian, sp);
        size_t depth;
        walk(guest, walker, &(struct gp_walk_request){.arch = arch, .pc = GENERATED, .sp = sp},
             &depth);
        assert_uint_in_range(depth, 2, 100);
        gp_walker_release(walker);
        free_guest(guest);
    }
}

static void answers_do_not_depend_on_earlier_walks(void **)
{
    enum { WALKS = 1000 };
    for (const struct gp_arch *const *arch = arches; *arch; arch++) {
        struct guest *guest = make_guest(*arch);
        struct gp_walker *forwards = make_walker(guest), *backwards = make_walker(guest);
        struct gp_walk_request request = random_state(guest);
        uint64_t pcs[WALKS], hashes[WALKS], starts[WALKS] = {};
        size_t depth;
        for (size_t i = 0; i < WALKS; i++) {
            request.pc = pcs[i] = random_code_address(guest, LIBRARY_SPAN);
            hashes[i] = walk(guest, forwards, &request, &depth);
            gp_walker_function_start(forwards, guest->library, pcs[i] - BIAS, &starts[i]);
        }
        for (size_t i = WALKS; i-- > 0;) {
            uint64_t start = 0;
            gp_walker_function_start(backwards, guest->library, pcs[i] - BIAS, &start);
            assert_int_equal(start, starts[i]);
            request.pc = pcs[i];
            assert_int_equal(walk(guest, backwards, &request, &depth), hashes[i]);
        }
        gp_walker_release(forwards);
        gp_walker_release(backwards);
        free_guest(guest);
    }
}

/* Headers and tables lie at both ends of a file. */
static void damaged_files_are_survived(void **)
{
    for (const struct gp_arch *const *arch = arches; *arch; arch++) {
        struct guest *guest = make_guest(*arch);
        uint8_t *damaged = test_malloc(guest->image_size);
        unsigned usable = 0;
        for (unsigned round = 0; round < 8; round++) {
            memcpy(damaged, guest->image, guest->image_size);
            for (unsigned count = 0; count < 1000; count++)
                damaged[random_below(guest, guest->image_size)] = gp_random(&guest->seed);
            for (unsigned count = 0; count < 10; count++)
                damaged[(guest->image_size - AREA / 2 + random_below(guest, AREA)) %
                        guest->image_size] = gp_random(&guest->seed);
            gp_file_release(guest->library);
            guest->library = make_file(damaged, guest->image_size);
            usable += gp_file_symbols(guest->library, nullptr) != nullptr;
            struct gp_walker *walker = make_walker(guest);
            for (size_t count = 0, depth; count < 20; count++) {
                struct gp_walk_request request = random_state(guest);
                walk(guest, walker, &request, &depth);
            }
            gp_walker_release(walker);
        }
        assert_true(usable >= 2);
        test_free(damaged);
        free_guest(guest);
    }
}

struct trial {
    struct guest *guest;
    struct gp_walker *walker; /* or NULL for a new one, on a new file */
    struct gp_walk_request request;
    uint64_t expected;
    unsigned attempts;
};

static bool walks_as_expected(void *context)
{
    struct trial *trial = context;
    struct guest *guest = trial->guest;
    struct gp_file *library = guest->library;
    if (!trial->walker)
        guest->library = gp_file_create(gp_file_descriptor(library), "library", nullptr);
    struct gp_walker *walker = trial->walker ? gp_walker_retain(trial->walker) : make_walker(guest);
    size_t depth;
    bool same =
        guest->library && walker && walk(guest, walker, &trial->request, &depth) == trial->expected;
    gp_walker_release(walker);
    if (!trial->walker)
        gp_file_release(guest->library);
    guest->library = library;
    trial->attempts++;
    return same;
}

static void allocations_may_fail_and_are_not_repeated(void **)
{
    struct guest *guest = make_guest(gp_arch_by_name("arm64"));
    struct trial trial = {.guest = guest, .walker = make_walker(guest)};
    for (size_t depth = 0; depth < 2;) {
        trial.request = random_state(guest);
        trial.expected = walk(guest, trial.walker, &trial.request, &depth);
    }
    guest->return_addresses.count = AREA; /* so that walk() itself allocates nothing */
    assert_int_equal(fail_each_allocation(walks_as_expected, &trial), 0);
    assert_int_equal(trial.attempts, 1);

    gp_walker_release(trial.walker);
    trial.walker = nullptr;
    assert_true(fail_each_allocation(walks_as_expected, &trial) > 10);
    free_guest(guest);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hostile_stacks_always_end),
        cmocka_unit_test(cycle_of_signal_frames_ends),
        cmocka_unit_test(answers_do_not_depend_on_earlier_walks),
        cmocka_unit_test(damaged_files_are_survived),
        cmocka_unit_test(allocations_may_fail_and_are_not_repeated),
    };
    return cmocka_run_group_tests(tests, find_arches, nullptr);
}
