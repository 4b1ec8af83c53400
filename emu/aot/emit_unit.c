/* Runs, the control flow between them, and the tables of a unit. */
#include "emu/aot/abi.h"
#include "emu/aot/emitter.h"
#include "emu/observer.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

static const char prelude[] = {
#embed "../../arch/cpu.h" suffix(, )
#embed "../shortcut.h" suffix(, )
#embed "abi.h" suffix(, )
#embed "prelude.h" suffix(, )
    0};

#define SAY(emitter, ...) gp_emit(emitter, GP_IR_NONE, GP_IR_NONE, __VA_ARGS__)

static uint64_t offset_of(const struct gp_aot_emitter *emitter, uint64_t pc)
{
    return pc - emitter->code->base;
}

static void set_place(struct gp_aot_emitter *emitter, uint64_t pc, unsigned unrun, unsigned state)
{
    snprintf(emitter->at, sizeof emitter->at, "(%#" PRIx64 ", %u, %u)", offset_of(emitter, pc),
             unrun, state);
}

static void store_flags_for(struct gp_aot_emitter *emitter, uint64_t pc)
{
    if (emitter->registers.unstored)
        gp_emit_store_flags(emitter, gp_aot_live(emitter->code, pc, 0));
}

/* A C expression that runs the guest from a known address, and gives the next. */
static const char *invocation(const struct gp_aot_emitter *emitter, uint64_t pc,
                              char text[static 48])
{
    const struct gp_aot_run *run = gp_aot_known_run(emitter->plan, pc);
    if (run && run->planned && run->is_root && run->unit == emitter->root->unit)
        snprintf(text, 48, "at_%" PRIx64 "(0)", offset_of(emitter, pc));
    else
        snprintf(text, 48, "go(bias + %" PRId64 ")", (int64_t)offset_of(emitter, pc));
    return text;
}

static void emit_run(struct gp_aot_emitter *emitter, const struct gp_aot_run *run,
                     const struct gp_aot_run *caller);

static void go_to(struct gp_aot_emitter *emitter, uint64_t pc)
{
    const struct gp_aot_run *run = gp_aot_known_run(emitter->plan, pc);
    bool is_local = run && run->root == emitter->root;
    char text[48];
    /* A copy of a switch's jump, say, can tell that nobody will read the flags. */
    bool spares_flags = run && run->planned && gp_aot_is_stub(run) &&
                        emitter->registers.unstored & gp_aot_live(emitter->code, pc, 0);
    if (spares_flags || (is_local && gp_aot_is_continuation(run))) {
        emit_run(emitter, run, nullptr);
        return;
    }
    store_flags_for(emitter, pc);
    if (is_local)
        SAY(emitter, "goto run_%" PRIx64 ";", offset_of(emitter, pc));
    else
        SAY(emitter, "return %s;", invocation(emitter, pc, text));
}

/* Stores flags only on a condition, after which the guest may be somebody else's. */
static void store_flags_if(struct gp_aot_emitter *emitter, const char *condition, gp_node operand,
                           uint64_t flags, const char *then)
{
    struct gp_aot_registers before = emitter->registers;
    gp_emit(emitter, operand, GP_IR_NONE, "if (RARELY(%s)) {", condition);
    gp_emit_open(emitter);
    gp_emit_store_flags(emitter, flags);
    if (then)
        gp_emit(emitter, operand, GP_IR_NONE, "%s", then);
    gp_emit_close(emitter);
    emitter->registers = before;
}

/* Where flags are many, it is quicker to ask the entry table whether the target reads any. */
static void store_flags_for_unknown(struct gp_aot_emitter *emitter, gp_node target)
{
    enum { FEW_FLAGS = 4 };
    if (__builtin_popcountll(emitter->registers.unstored) > FEW_FLAGS &&
        gp_aot_marks_entries(emitter->code))
        store_flags_if(emitter, "may_read_flags($a)", target, UINT64_MAX, nullptr);
    else
        gp_emit_store_flags(emitter, UINT64_MAX);
}

static void forget_registers(struct gp_aot_emitter *emitter)
{
    emitter->registers = (struct gp_aot_registers){};
}

/* A guest's call is a host call, so that the host predicts the return. What comes back with another
 * address, as after longjmp, is passed down the host's stack until somebody expects it. */
static void call(struct gp_aot_emitter *emitter, gp_node target, const char *callee, uint64_t back)
{
    gp_emit(emitter, target, GP_IR_NONE, "u64 next = %s;", callee);
    SAY(emitter, "if (RARELY(next != bias + %#" PRIx64 ")) return next;", offset_of(emitter, back));
    forget_registers(emitter);
    go_to(emitter, back);
}

/* The end of a callee that has been copied into its caller. */
static void leave_inlined(struct gp_aot_emitter *emitter, const struct gp_aot_run *run,
                          gp_node target, uint64_t back)
{
    if (run->branch->flow != GP_FLOW_RETURN) {
        store_flags_for_unknown(emitter, target);
        call(emitter, target, "go($a)", back);
        return;
    }
    char elsewhere[48];
    snprintf(elsewhere, sizeof elsewhere, "$a != bias + %#" PRIx64, offset_of(emitter, back));
    store_flags_if(emitter, elsewhere, target, UINT64_MAX, "return $a;");
    go_to(emitter, back);
}

static void take_branch(struct gp_aot_emitter *emitter, const struct gp_aot_run *run,
                        gp_node target)
{
    const struct gp_instruction *branch = run->branch;
    const struct gp_aot_run *inlined = gp_aot_inlined_callee(emitter->plan, run);
    char text[48];
    if (!branch->direct)
        store_flags_for_unknown(emitter, target);

    if (inlined) {
        emit_run(emitter, inlined, run);
    } else if (gp_aot_calls(run) && branch->direct) {
        store_flags_for(emitter, branch->target);
        call(emitter, GP_IR_NONE, invocation(emitter, branch->target, text), run->end);
    } else if (gp_aot_calls(run)) {
        call(emitter, target, "go($a)", run->end);
    } else if (branch->direct) {
        go_to(emitter, branch->target);
    } else {
        gp_emit(emitter, target, GP_IR_NONE,
                branch->flow == GP_FLOW_RETURN ? "return $a;" : "return go($a);");
    }
}

/* From how often Unicorn ran each side, which others may have led to as well. */
static unsigned taken_percent(const struct gp_aot_plan *plan, const struct gp_aot_run *run)
{
    const struct gp_aot_run *taken =
        run->branch->direct ? gp_aot_known_run(plan, run->branch->target) : nullptr;
    const struct gp_aot_run *other = gp_aot_known_run(plan, run->end);
    double total = (double)run->runs, missed = MIN(other ? (double)other->runs : 0, total);
    double hit = taken ? MIN((double)taken->runs, total) : total - missed;
    hit = MIN(hit, missed < total ? total - missed : total);
    missed = hit < total ? total - hit : missed;
    return (unsigned)(1 + 98 * (hit + 1) / (hit + missed + 2));
}

static void emit_branch(struct gp_aot_emitter *emitter, const struct gp_aot_run *run,
                        const struct gp_aot_run *caller)
{
    const struct gp_instruction *branch = run->branch;
    struct gp_aot_guard guard = {};
    emitter->taken_percent = taken_percent(emitter->plan, run);
    struct gp_aot_jump jump = gp_emit_instruction(emitter, branch, branch, &guard);
    const struct gp_instruction *slot =
        branch->delay_slot ? gp_aot_lift_next(emitter->code, branch) : nullptr;
    struct gp_aot_guard slot_guard = {};
    if (slot && !(branch->annuls_slot && jump.condition)) {
        gp_emit_instruction(emitter, slot, branch, &slot_guard);
        gp_emit_close_guard(emitter, slot, &slot_guard);
        slot = nullptr;
    }
    struct gp_aot_registers before = emitter->registers;
    if (jump.condition) {
        gp_emit(emitter, jump.condition, GP_IR_NONE, "if (WITH_CHANCE($a, %u)) {",
                emitter->taken_percent);
        gp_emit_open(emitter);
    }
    if (slot) {
        gp_emit_instruction(emitter, slot, branch, &slot_guard);
        gp_emit_close_guard(emitter, slot, &slot_guard);
    }
    if (caller)
        leave_inlined(emitter, run, jump.target, caller->end);
    else
        take_branch(emitter, run, jump.target);
    if (jump.condition)
        gp_emit_close(emitter);
    emitter->registers = before;
    gp_emit_close_guard(emitter, branch, &guard);
    if (branch->conditional)
        go_to(emitter, run->end);
}

static void emit_stop(struct gp_aot_emitter *emitter, const struct gp_aot_run *run)
{
    const struct gp_instruction *stop = run->stop;
    bool is_syscall = run->end > stop->pc;
    gp_emit_store_flags(emitter, UINT64_MAX);
    set_place(emitter, stop->pc, 0, stop->state);
    SAY(emitter, "LEAVE(%d, %d, $@);", is_syscall ? GP_SITE_SYSCALL : GP_SITE_UNLIFTED,
        stop->length);
}

static void emit_charge(struct gp_aot_emitter *emitter, const struct gp_aot_run *run)
{
    int kind = run->is_exclusive ? GP_SITE_EXCLUSIVE_RUN : GP_SITE_RUN;
    uint64_t size = run->end - run->pc;
    uint64_t unstored = emitter->registers.unstored
                            ? emitter->registers.unstored & gp_aot_live(emitter->code, run->pc, 0)
                            : 0;
    set_place(emitter, run->pc, run->count, 0);
    if (unstored) {
        char overdrawn[32], ask[48];
        snprintf(overdrawn, sizeof overdrawn, "OVERDRAWN(%u)", run->count);
        snprintf(ask, sizeof ask, "ASK(%d, %" PRIu64 ", $@);", kind, size);
        store_flags_if(emitter, overdrawn, GP_IR_NONE, unstored, ask);
    } else {
        SAY(emitter, "CHARGE(%d, %" PRIu64 ", %u, $@);", kind, size, run->count);
    }
}

static void emit_trace(struct gp_aot_emitter *emitter, const struct gp_aot_run *run, bool is_copy)
{
    const struct gp_instruction *branch = run->branch;
    bool stays = !branch || (branch->direct && branch->flow == GP_FLOW_JUMP);
    if (is_copy || !run->is_jumped_to)
        SAY(emitter, "REPORT(%" PRIu64 ", $@);", run->end - run->pc);
    else
        SAY(emitter, "TRACE(%s, %" PRIu64 ", $@);", stays ? "STAYS" : "LEAVES", run->end - run->pc);
}

static void emit_run(struct gp_aot_emitter *emitter, const struct gp_aot_run *run,
                     const struct gp_aot_run *caller)
{
    emit_charge(emitter, run);
    if (emitter->code->variant & GP_AOT_TRACED)
        emit_trace(emitter, run, caller);
    const struct gp_instruction *ir = gp_aot_lift(emitter->code, run->pc, 0);
    for (unsigned unrun = run->count; unrun && ir != run->stop; unrun--) {
        set_place(emitter, ir->pc, unrun, ir->state);
        if (ir == run->branch) {
            emit_branch(emitter, run, caller);
            return;
        }
        struct gp_aot_guard guard = {};
        gp_emit_instruction(emitter, ir, ir, &guard);
        gp_emit_close_guard(emitter, ir, &guard);
        ir = gp_aot_lift_next(emitter->code, ir);
    }
    if (run->stop)
        emit_stop(emitter, run);
    else
        go_to(emitter, run->end);
}

static void emit_side_entries(struct gp_aot_emitter *emitter, const struct gp_aot_run *root)
{
    unsigned count = 0;
    for (const struct gp_aot_run *run = root; run; run = run->next_in_function) {
        if (!gp_aot_is_side_entry(run))
            continue;
        if (!count++)
            SAY(emitter, "if (RARELY(side)) switch (side) {");
        SAY(emitter, "case %u: goto run_%" PRIx64 ";", count, offset_of(emitter, run->pc));
    }
    if (count)
        SAY(emitter, "}");
}

static void emit_function(struct gp_aot_emitter *emitter, const struct gp_aot_run *root)
{
    emitter->root = root;
    fprintf(emitter->out, "\nENTRY(at_%" PRIx64 ")\n{\n", offset_of(emitter, root->pc));
    emit_side_entries(emitter, root);
    for (const struct gp_aot_run *run = root; run; run = run->next_in_function) {
        if (gp_aot_is_continuation(run))
            continue;
        emitter->nodes.count = 1;
        forget_registers(emitter);
        SAY(emitter, "run_%" PRIx64 ": {", offset_of(emitter, run->pc));
        gp_emit_open(emitter);

        emit_run(emitter, run, nullptr);
        gp_emit_close(emitter);
    }
    fputs("}\n", emitter->out);
    unsigned side = 0;
    for (const struct gp_aot_run *run = root; run; run = run->next_in_function)
        if (gp_aot_is_side_entry(run))
            SAY(emitter, "SIDE_ENTRY(at_%" PRIx64 ", at_%" PRIx64 ", %u);",
                offset_of(emitter, run->pc), offset_of(emitter, root->pc), ++side);
}

static void emit_tables(const struct gp_aot_emitter *emitter, unsigned unit)
{
    FILE *out = emitter->out;
    fprintf(out,
            "\n__asm__(\".pushsection .header, \\\"a\\\"; bias: .quad 0, %" PRIu64 ";\"\n"
            "  \".long runs - bias, fixups - bias, end - bias; .popsection; .pushsection .runs, "
            "\\\"a\\\";\"\n",
            emitter->fixed_place ? emitter->code->base + 1 : 0);
    GP_ARRAY_EACH (item, &emitter->plan->runs) {
        const struct gp_aot_run *run = *item;
        uint64_t offset = offset_of(emitter, run->pc);
        if (run->unit != unit)
            continue;
        bool reads_flags =
            gp_aot_marks_entries(emitter->code) && gp_aot_live(emitter->code, run->pc, 0);
        fprintf(out, "  \".long %#" PRIx64 ", ", offset);
        if ((run->is_root || run->is_entry) && !run->is_exclusive)
            fprintf(out, "at_%" PRIx64 " - .; .quad %d;\"\n", offset, reads_flags);
        else
            fprintf(out, "0; .quad %#" PRIx64 ";\"\n",
                    run->is_exclusive ? UINT64_MAX : run->known_sources);
    }
    fputs("  \".popsection\");\n", out);
}

bool gp_aot_emit_unit(struct gp_aot_plan *plan, unsigned unit, FILE *out)
{
    struct gp_aot_emitter emitter = {.plan = plan, .code = plan->code, .out = out};
    if (!gp_array_push(&emitter.nodes, (struct gp_aot_node){}))
        return false;
    GP_ARRAY_EACH (run, &plan->runs)
        if ((*run)->unit == unit && (*run)->is_root)
            fprintf(out, "ENTRY(at_%" PRIx64 ");\n", offset_of(&emitter, (*run)->pc));
    GP_ARRAY_EACH (run, &plan->runs)
        if ((*run)->unit == unit && (*run)->is_root)
            emit_function(&emitter, *run);
    emit_tables(&emitter, unit);
    gp_array_free(&emitter.nodes);
    return !plan->code->out_of_memory;
}

/* Operands that the prelude's assembly uses. */
static const struct {
    const char *name;
    size_t offset;
    const char *base;
} fields[] = {
    {"BLOCK_KEY", offsetof(struct gp_block, key), ""},
    {"BLOCK_NEXT_BASE", offsetof(struct gp_block, next_base), ""},
    {"SHORTCUT_BASE", offsetof(struct gp_aot_link, tracer.shortcut.base), "(%%r13)"},
    {"SHORTCUT_SIZE", offsetof(struct gp_aot_link, tracer.shortcut.size), "(%%r13)"},
    {"SHORTCUT_COUNTS", offsetof(struct gp_aot_link, tracer.shortcut.counts), "(%%r13)"},
    {"SHORTCUT_LAST", offsetof(struct gp_aot_link, tracer.shortcut.last), "(%%r13)"},
    {"LINK_REPORT", offsetof(struct gp_aot_link, report), "(%%r13)"},
    {"LINK_OUTSIDE_MEMORY", offsetof(struct gp_aot_link, outside_memory), "(%%r13)"},
    {"LINK_LEARNT", offsetof(struct gp_aot_link, tracer.learnt), "(%%r13)"},
};

void gp_aot_emit_prelude(const struct gp_aot_code *code, FILE *out)
{
    const struct gp_arch *arch = code->arch;
    int sp_pin = gp_aot_pin_of(code, arch->sp);
    fputs("#if __GNUC__ < 16\n#error translation needs GCC 16 or later\n#endif\n", out);
    fprintf(out, "#define ADDRESS u%d\n", 8 * arch->word_size);
    if (sp_pin < 0)
        fprintf(out, "#define SP REG(ADDRESS, %d)\n", arch->sp);
    else
        fprintf(out, "#define SP pin%d\n", sp_pin);
    fprintf(out, "#define LOAD_SP \"mov %s\"\n",
            arch->word_size == sizeof(uint64_t) ? "%q[sp], %%rcx" : "%k[sp], %%ecx");
    for (size_t i = 0; i < GP_COUNT(fields); i++)
        fprintf(out, "#define %s \"%zu%s\"\n", fields[i].name, fields[i].offset, fields[i].base);
    /* Not even <stdint.h> may be there: a compiler can be installed without a C library's headers.
     */
    for (unsigned bits = 8; bits <= 64; bits *= 2)
        fprintf(out, "typedef __UINT%u_TYPE__ uint%u_t;\ntypedef __INT%u_TYPE__ int%u_t;\n", bits,
                bits, bits, bits);
    fprintf(out, "#define SITE_FLOAT_FLAGS %d\n#define SITE_DEFERRED %d\n#define SITE_FAULT %d\n",
            GP_SITE_FLOAT_FLAGS, GP_SITE_DEFERRED, GP_SITE_FAULT);
    fprintf(out, "#define SITE_FIRST_TRACE %d\n", GP_SITE_FIRST_TRACE);
    for (const char *line = prelude, *end; (end = strchr(line, '\n')); line = end + 1)
        if (strncmp(line, "#include", strlen("#include")) != 0)
            fwrite(line, 1, end + 1 - line, out);
}
