/* sigset_t, siginfo_t and stack_t as the guest has them. */
#include "emu/linux/syscall.h"

#include "base/bytes.h"

size_t gp_sigset_size(const struct gp_process *process)
{
    return process->abi->signals->signal_count / 8;
}

static gp_sigset renumber(const struct gp_process *process, gp_sigset set, bool to_host)
{
    if (!process->abi->constants[GP_SIGNALS])
        return set;
    gp_sigset result = set;
    for (const struct gp_constant *pair = process->abi->constants[GP_SIGNALS]; pair->host; pair++) {
        gp_sigset from = gp_signal_bit(to_host ? pair->guest : pair->host);
        gp_sigset to = gp_signal_bit(to_host ? pair->host : pair->guest);
        result = set & from ? result | to : result & ~to;
    }
    return result;
}

gp_sigset gp_sigset_decode(const struct gp_process *process, const uint8_t *first,
                           const uint8_t *rest)
{
    unsigned word = process->arch->word_size;
    gp_sigset set = 0;
    for (size_t offset = 0; offset < gp_sigset_size(process); offset += word)
        set |= (gp_sigset)gp_get_integer(offset ? rest + offset - word : first, word,
                                         process->arch->big_endian)
               << 8 * offset;
    return renumber(process, set, true);
}

void gp_sigset_encode(const struct gp_process *process, gp_sigset set, uint8_t *first,
                      uint8_t *rest)
{
    unsigned word = process->arch->word_size;
    set = renumber(process, set, false);
    for (size_t offset = 0; offset < gp_sigset_size(process); offset += word)
        gp_put_integer(offset ? rest + offset - word : first, word, process->arch->big_endian,
                       (uint64_t)(set >> 8 * offset));
}

bool gp_sigset_load(const struct gp_process *process, uint64_t address, gp_sigset *set)
{
    const uint8_t *bytes = gp_memory_at(process->memory, address, gp_sigset_size(process), GP_READ);
    if (bytes)
        *set = gp_sigset_decode(process, bytes, bytes + process->arch->word_size);
    return bytes;
}

bool gp_sigset_store(struct gp_process *process, uint64_t address, gp_sigset set)
{
    uint8_t *bytes = gp_memory_at(process->memory, address, gp_sigset_size(process), GP_WRITE);
    if (bytes)
        gp_sigset_encode(process, set, bytes, bytes + process->arch->word_size);
    return bytes;
}

/* The union comes after three ints. */
static uint64_t union_address(const struct gp_process *process, uint64_t address)
{
    return address + gp_align_up(3 * sizeof(int32_t), process->arch->word_size);
}

bool gp_siginfo_load(const struct gp_process *process, uint64_t address, gp_siginfo *info)
{
    bool swapped = process->abi->signals->code_before_errno;
    uint64_t head[3], sender[3];
    if (!gp_load_struct(process, address, "III", head) ||
        !gp_load_struct(process, union_address(process, address), "iiw", sender))
        return false;
    *info = (gp_siginfo){.ssi_errno = (int32_t)head[1 + swapped],
                         .ssi_code = gp_to_host(process, GP_SIGNAL_CODES, head[2 - swapped]),
                         .ssi_pid = sender[0],
                         .ssi_uid = sender[1],
                         .ssi_ptr = sender[2]};
    return true;
}

static bool store_union(struct gp_process *process, uint64_t address, const gp_siginfo *info)
{
    unsigned signal = info->ssi_signo;
    bool from_kernel = info->ssi_code > 0;
    if (info->ssi_code == SI_TIMER)
        return gp_store_struct(process, address, "iiw",
                               GP_VALUES(info->ssi_tid, info->ssi_overrun, info->ssi_ptr));
    if (from_kernel && signal == SIGCHLD) {
        int status = info->ssi_code == CLD_EXITED
                         ? info->ssi_status
                         : gp_to_guest(process, GP_SIGNALS, info->ssi_status);
        return gp_store_struct(process, address, "iii",
                               GP_VALUES(info->ssi_pid, info->ssi_uid, status));
    }
    if (from_kernel && info->ssi_band)
        return gp_store_struct(process, address, "wi", GP_VALUES(info->ssi_band, info->ssi_fd));
    if (from_kernel)
        return gp_store_struct(process, address, "w", &info->ssi_addr);
    return gp_store_struct(process, address, "iiw",
                           GP_VALUES(info->ssi_pid, info->ssi_uid, info->ssi_ptr));
}

bool gp_siginfo_store(struct gp_process *process, uint64_t address, const gp_siginfo *info)
{
    bool swapped = process->abi->signals->code_before_errno;
    uint64_t head[3] = {gp_to_guest(process, GP_SIGNALS, info->ssi_signo)};
    head[1 + swapped] = info->ssi_errno;
    head[2 - swapped] = gp_to_guest(process, GP_SIGNAL_CODES, info->ssi_code);
    return gp_memory_write(process->memory, address, (uint8_t[GP_SIGINFO_SIZE]){},
                           GP_SIGINFO_SIZE) &&
           gp_store_struct(process, address, "iii", head) &&
           store_union(process, union_address(process, address), info);
}

bool gp_signal_stack_holds(const struct gp_signal_stack *stack, uint64_t sp)
{
    return !stack->disarms && sp > stack->base && sp - stack->base <= stack->size;
}

int gp_signal_stack_load(const struct gp_process *process, uint64_t address, uint64_t sp,
                         struct gp_signal_stack *stack)
{
    uint64_t fields[GP_MOST_FIELDS];
    if (!gp_load_record(process, address, process->abi->stack, fields))
        return -EFAULT;
    if (gp_signal_stack_holds(stack, sp))
        return -EPERM;
    uint64_t mode = fields[GP_SS_FLAGS] & ~(uint64_t)GP_SS_AUTODISARM;
    if (mode == SS_DISABLE)
        *stack = (struct gp_signal_stack){};
    else if (mode && mode != SS_ONSTACK)
        return -EINVAL;
    else if (fields[GP_SS_SIZE] < process->abi->signals->least_signal_stack)
        return -ENOMEM;
    else
        *stack = (struct gp_signal_stack){fields[GP_SS_BASE], fields[GP_SS_SIZE],
                                          fields[GP_SS_FLAGS] & GP_SS_AUTODISARM};
    return 0;
}

bool gp_signal_stack_store(struct gp_process *process, uint64_t address, uint64_t sp,
                           const struct gp_signal_stack *stack)
{
    uint32_t mode = !stack->size ? SS_DISABLE : gp_signal_stack_holds(stack, sp) ? SS_ONSTACK : 0;
    const uint64_t fields[GP_MOST_FIELDS] = {[GP_SS_BASE] = stack->base,
                                             [GP_SS_SIZE] = stack->size,
                                             [GP_SS_FLAGS] =
                                                 mode | (stack->disarms ? GP_SS_AUTODISARM : 0)};
    return gp_store_record(process, address, process->abi->stack, fields);
}
