#include "cli/guest.h"

#include "cli/interrupts.h"
#include "cli/progress.h"

#include <inttypes.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* Ours, unless the run is deterministic, with each --env in place of any variable of its name. */
static char **make_environment(const struct guest *guest)
{
    size_t count = 0;
    while (!guest->options.deterministic && environ[count])
        count++;
    char **variables = allocated(calloc(count + guest->setting_count + 1, sizeof(char *)));
    memcpy(variables, environ, count * sizeof(char *));
    for (size_t i = 0; i < guest->setting_count; i++) {
        char *setting = guest->settings[i], **slot = variables;
        while (*slot && strncmp(*slot, setting, strcspn(setting, "=") + 1) != 0)
            slot++;
        *slot = setting;
    }
    return variables;
}

[[noreturn]] static void fail_to_load(const gp_error *error)
{
    /* Commands with a verdict of their own have one status for all bad input. */
    if (argp_err_exit_status == STATUS_FAILED && error->code == GP_ERROR_NOT_FOUND)
        argp_err_exit_status = STATUS_NOT_FOUND;
    if (argp_err_exit_status == STATUS_FAILED && error->code == GP_ERROR_BAD_FILE)
        argp_err_exit_status = STATUS_CANNOT_RUN;
    fail("%s", error->message);
}

static bool load_file(const struct guest *guest, const gp_program *program, gp_error *error)
{
    if (guest->firmware.is_wanted || gp_is_firmware(program->path))
        return gp_machine_load_firmware(guest->machine, program, &guest->firmware.options, error);
    return guest->call.text ? gp_machine_load_library(guest->machine, program, error)
                            : gp_machine_load_program(guest->machine, program, error);
}

static int report_end(const struct guest *guest);

/* Nothing is watching yet, so start-up code is not counted. */
static void start_up(struct guest *guest)
{
    gp_error error;
    catch_interrupts(guest->machine, guest->timeout);
    if (!gp_machine_start_up(guest->machine, &guest->outcome, &error))
        fail("%s", error.message);
    if (guest->outcome.end != GP_END_RETURNED) {
        report_end(guest);
        fail("the guest's start-up code ended before the call could be made");
    }
    prepare_call(&guest->call, guest->machine, guest->program.path);
    guest->start_up_count = gp_machine_instructions(guest->machine);
    guest->outcome = (gp_outcome){};
}

/* Counters and tables are reached at random, so small pages cost many faults and TLB misses. */
static void use_huge_pages_for_heap(void)
{
    enum { HEAP_SIZE = 30 << 20, PAGE_SIZE = 4096 };
    mallopt(M_MMAP_THRESHOLD, HEAP_SIZE + 4 * PAGE_SIZE);
    mallopt(M_TRIM_THRESHOLD, 2 * HEAP_SIZE);
    void *heap = aligned_alloc(PAGE_SIZE, HEAP_SIZE);
    madvise(heap, HEAP_SIZE, MADV_HUGEPAGE);
    free(heap);
}

void load_guest(struct guest *guest)
{
    gp_error error;
    use_huge_pages_for_heap();
    catch_abort();
    guest->machine = gp_machine_create(&guest->options, &error);
    if (!guest->machine)
        fail("%s", error.message);

    char **environment = make_environment(guest);
    const char *prefix = getenv("QEMU_LD_PREFIX");
    gp_program program = guest->program;
    program.environment = environment;
    program.inherit_descriptors = program.allow_fork = program.allow_exec = true;
    if (guest->shows_progress)
        program.before_output = make_way_for_output;
    if (!program.sysroot && prefix && *prefix)
        program.sysroot = prefix;
    bool loaded = load_file(guest, &program, &error);
    free(environment);
    if (!loaded)
        fail_to_load(&error);
    guest->first_process = getpid();
    check_firmware(&guest->firmware, guest->machine);
    if (guest->call.text)
        start_up(guest);
    start_until(guest);

    /* The guest keeps the limit that it was given, and our own descriptors come on top. */
    struct rlimit descriptors;
    if (getrlimit(RLIMIT_NOFILE, &descriptors) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){descriptors.rlim_max, descriptors.rlim_max});
}

bool is_forked(const struct guest *guest)
{
    return getpid() != guest->first_process;
}

static int report_kill(const struct guest *guest)
{
    const gp_outcome *outcome = &guest->outcome;
    /* A reader that has seen enough, as in `| head`, is no news; nor is a signal to a child, which
     * its parent hears of. */
    if (*outcome->fault || (outcome->signal != SIGPIPE && !is_forked(guest)))
        say("the guest was killed by signal %d (%s)%s%s", outcome->signal,
            strsignal(outcome->signal), *outcome->fault ? ": " : "", outcome->fault);
    if (*outcome->fault || (outcome->signal == SIGABRT && !is_forked(guest)))
        gp_machine_write_stack(guest->machine, stderr);
    return STATUS_SIGNAL_BASE + outcome->signal;
}

static int report_stop(const struct guest *guest, int interrupt)
{
    uint64_t count = gp_machine_instructions(guest->machine) - guest->start_up_count;
    if (interrupt == TIMEOUT_SIGNAL) {
        say("stopped by --timeout after %g s and %" PRIu64 " instructions", guest->timeout, count);
        return STATUS_LIMIT;
    }
    if (!interrupt)
        return STATUS_OK; /* the command itself had seen enough */
    say("stopped by SIG%s after %" PRIu64 " instructions", sigabbrev_np(interrupt), count);
    return STATUS_SIGNAL_BASE + interrupt;
}

static int status_of(const struct guest *guest)
{
    switch (guest->outcome.end) {
    case GP_END_KILLED:
        return report_kill(guest);
    case GP_END_STOPPED:
        return report_stop(guest, last_interrupt());
    case GP_END_LIMIT:
        say("stopped by --max-instructions after %" PRIu64 " instructions",
            gp_machine_instructions(guest->machine) - guest->start_up_count);
        return STATUS_LIMIT;
    default:
        return guest->outcome.status;
    }
}

static int report_end(const struct guest *guest)
{
    int status = status_of(guest);
    report_firmware(&guest->firmware, guest->machine, &guest->outcome);
    return status;
}

static bool run_or_call(struct guest *guest, gp_error *error)
{
    struct call *call = &guest->call;
    if (call->text)
        return gp_machine_call(guest->machine, call->callee.function, &call->callee.prototype,
                               call->arguments, &call->result, &guest->outcome, error);
    return gp_machine_run(guest->machine, &guest->outcome, error);
}

int run_guest(struct guest *guest)
{
    gp_error error;
    if (!guest->call.text)
        catch_interrupts(guest->machine, guest->timeout);
    if (guest->shows_progress)
        start_progress(guest->machine, guest->options.max_instructions);
    bool ran = run_or_call(guest, &error);
    stop_progress();
    if (!ran)
        say("%s", error.message);
    guest->failed = !finish_until(guest) || !ran;
    if (guest->failed)
        return argp_err_exit_status;
    if (guest->engine_stats)
        show_engine_statistics(guest->machine);
    char unknown[512];
    if (gp_machine_unknown_calls(guest->machine, unknown, sizeof unknown))
        say("these system calls are not supported, and returned ENOSYS: %s", unknown);
    return report_end(guest);
}

void close_guest(struct guest *guest)
{
    if (guest->outcome.end == GP_END_EXEC) {
        gp_error error;
        fflush(nullptr);
        gp_machine_exec(guest->machine, &error);
        say("%s", error.message);
        _exit(STATUS_CANNOT_RUN);
    }
    if (guest->outcome.end == GP_END_RETURNED)
        finish_call(&guest->call, guest->machine);
    end_interrupts();
    if (guest->outcome.end == GP_END_KILLED && is_forked(guest))
        die_of(guest->outcome.signal);
    gp_machine_destroy(guest->machine);
    free(guest->settings);
    free_firmware(&guest->firmware);
}
