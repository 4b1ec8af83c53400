/* The lines of --strace. */
#include "emu/linux/syscall.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>

enum { SHOWN_BYTES = 32, SHOWN_PATH = 100 };

[[gnu::format(printf, 2, 3)]] static void append(char *line, const char *format, ...)
{
    size_t used = strlen(line);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + used, GP_TRACE_SIZE - used, format, arguments);
    va_end(arguments);
}

static void append_bytes(char *line, const char *bytes, size_t size, size_t most)
{
    static const char special[] = "\n\t\r\"\\", letters[] = "ntr\"\\";
    append(line, "\"");
    for (size_t i = 0; i < size && i < most; i++) {
        const char *found = bytes[i] ? strchr(special, bytes[i]) : nullptr;
        if (found)
            append(line, "\\%c", letters[found - special]);
        else
            append(line, bytes[i] >= ' ' && bytes[i] <= '~' ? "%c" : "\\x%02x", (uint8_t)bytes[i]);
    }
    append(line, size > most ? "\"..." : "\"");
}

static void append_signal(char *line, int signal)
{
    const char *name = sigabbrev_np(signal);
    if (name)
        append(line, "SIG%s", name);
    else
        append(line, "%d", signal);
}

static void append_argument(char *line, const struct gp_syscall *call, char letter, int64_t value,
                            unsigned next)
{
    const struct gp_process *process = call->process;
    char text[PATH_MAX];
    const char *bytes;
    if (strchr("sPLFTU", letter) &&
        gp_memory_read_string(process->memory, value, text, sizeof text) >= 0)
        append_bytes(line, text, strlen(text), SHOWN_PATH);
    else if (letter == 'b' &&
             (bytes = gp_call_buffer(call, value, call->wait->words[next], GP_READ)))
        append_bytes(line, bytes, call->wait->words[next], SHOWN_BYTES);
    else if (letter == 'a' && value == AT_FDCWD)
        append(line, "AT_FDCWD");
    else if (letter == 'S')
        append_signal(line, gp_to_host(process, GP_SIGNALS, value));
    else if (letter == 'o')
        append(line, "%#" PRIo64, value);
    else if (strchr("iuldanqQz", letter))
        append(line, "%" PRId64, value);
    else
        append(line, "%#" PRIx64, strchr("fgO", letter) ? (uint32_t)value : (uint64_t)value);
}

void gp_trace_call(const struct gp_syscall *call, const char *name, char line[GP_TRACE_SIZE])
{
    unsigned index = 0;
    snprintf(line, GP_TRACE_SIZE, "%d %s(", call->task->tid, name);
    for (const char *letter = call->row->signature; *letter; letter++) {
        append(line, "%s", index ? ", " : "");
        int64_t value = gp_take_argument(call->process, *letter, call->wait->words, &index);
        append_argument(line, call, *letter, value, index);
    }
    append(line, ")");
}

void gp_trace_result(const struct gp_process *process, const struct gp_syscall_row *row,
                     int64_t result, char line[GP_TRACE_SIZE])
{
    bool gives_address = strstr("brk mmap2 old_mmap mremap", row->name);
    if (result == GP_PARKED)
        append(line, " <waiting>");
    else if (result == GP_RESTARTABLE || result == GP_RESTART_ALWAYS)
        append(line, " <interrupted>");
    else if (result < 0 && strerrorname_np((int)-result))
        append(line, " = -1 %s (%s)", strerrorname_np((int)-result), strerrordesc_np((int)-result));
    else if (result != GP_NO_RESULT)
        append(line, gives_address ? " = %#" PRIx64 : " = %" PRId64, result);
    process->trace(process->trace_context, line);
}

void gp_trace_signal(const struct gp_process *process, const gp_siginfo *info)
{
    char line[GP_TRACE_SIZE] = "";
    if (!process->trace)
        return;
    append(line, "%d --- ", process->scheduler.current->tid);
    append_signal(line, (int)info->ssi_signo);
    append(line, " {code %d, pid %u, address %#" PRIx64 "} ---", info->ssi_code, info->ssi_pid,
           info->ssi_addr);
    process->trace(process->trace_context, line);
}
