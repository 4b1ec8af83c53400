/* Sending and receiving on sockets, with the descriptors and credentials that messages carry. */
#include "emu/linux/sockets.h"

#include "base/bytes.h"

#include <sys/param.h>
#include <sys/uio.h>
#include <unistd.h>

enum { NAME, NAME_SIZE, VECTORS, VECTOR_COUNT, CONTROL, CONTROL_SIZE, FLAGS, HEADER_WORDS };
enum { LARGEST_CONTROL = 4096 };
#define HEADER_FORMAT "wiwwwwi"

struct message {
    struct msghdr header;
    struct gp_socket_address address;
    struct iovec vectors[GP_MOST_VECTORS];
    alignas(struct cmsghdr) uint8_t control[LARGEST_CONTROL];
};

/* Goes on from wait->progress until all has been sent, as a blocking socket does. */
static int64_t send_message(struct gp_syscall *call, struct msghdr *header, int64_t flags)
{
    uint64_t *sent = &call->wait->progress;
    int64_t result;
    gp_skip_vectors(&header->msg_iov, &header->msg_iovlen, *sent);
    do {
        if (*sent)
            header->msg_controllen = 0;
        result = gp_call_wrote(call, GP_HOST(call, SYS_sendmsg, call->descriptor->host,
                                             (intptr_t)header, flags | MSG_DONTWAIT));
        *sent += MAX(result, 0);
    } while (result > 0 && gp_skip_vectors(&header->msg_iov, &header->msg_iovlen, result));
    if (result == -EAGAIN && !(flags & MSG_DONTWAIT))
        result = gp_call_would_block(call, call->descriptor->host, POLLOUT);
    return result != GP_PARKED && *sent ? (int64_t)*sent : result;
}

static bool is_stream(int host)
{
    int type = 0;
    getsockopt(host, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type});
    return type == SOCK_STREAM;
}

static int64_t receive_message(struct gp_syscall *call, struct msghdr *header, int64_t flags)
{
    int host = call->descriptor->host;
    bool wants_all = (flags & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL && is_stream(host);
    uint64_t *received = &call->wait->progress;
    size_t left = gp_skip_vectors(&header->msg_iov, &header->msg_iovlen, *received);
    int64_t result =
        GP_HOST(call, SYS_recvmsg, host, (intptr_t)header, flags | MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    *received += MAX(result, 0);
    bool incomplete = result == -EAGAIN ||
                      (wants_all && result > 0 && (size_t)result < left && !header->msg_controllen);
    if (result < 0)
        header->msg_controllen = header->msg_namelen = 0;
    if (incomplete && !(flags & (MSG_DONTWAIT | MSG_ERRQUEUE)))
        result = gp_call_would_block(call, host, POLLIN);
    return result != GP_PARKED && *received ? (int64_t)*received : result;
}

/* send and sendto, recv and recvfrom. */
static int64_t serve_buffer(struct gp_syscall *call)
{
    const int64_t *argument = call->argument;
    bool sends = call->row->detail;
    struct gp_socket_address address = {.size = sizeof address.bytes};
    struct iovec vector = {
        gp_call_buffer(call, argument[1], argument[2], sends ? GP_READ : GP_WRITE), argument[2]};
    int64_t result = !vector.iov_base ? -EFAULT
                     : sends && argument[4]
                         ? gp_load_socket_address(call->process, argument[4], argument[5], &address)
                         : 0;
    if (result)
        return result;
    struct msghdr header = {.msg_name = argument[4] ? &address.bytes : nullptr,
                            .msg_namelen = argument[4] ? address.size : 0,
                            .msg_iov = &vector,
                            .msg_iovlen = 1};
    if (sends)
        return send_message(call, &header, argument[3]);
    result = receive_message(call, &header, argument[3]);
    address.size = header.msg_namelen;
    int stored = result >= 0 && argument[4]
                     ? gp_store_socket_address(call->process, argument[4], argument[5], &address)
                     : 0;
    return stored ? stored : result;
}

/* Changes the data of a control message in place, either way. False if a descriptor is bad. */
static bool translate_control(struct gp_process *process, const struct cmsghdr *item, size_t size,
                              bool to_host, bool close_on_exec)
{
    bool big = process->arch->big_endian, general = item->cmsg_level == SOL_SOCKET;
    bool rights = general && item->cmsg_type == SCM_RIGHTS,
         credentials = general && item->cmsg_type == SCM_CREDENTIALS;
    if (!general && size != sizeof(int)) /* addresses, mostly */
        return true;
    for (size_t offset = 0; offset + sizeof(int) <= size; offset += sizeof(int)) {
        uint8_t *bytes = (uint8_t *)CMSG_DATA(item) + offset;
        int value = (int)gp_get_integer(bytes, sizeof value, big && to_host);
        if (rights && to_host) {
            const struct gp_descriptor *descriptor = gp_descriptor_find(process, value);
            if (!descriptor)
                return false;
            value = descriptor->host;
        } else if (rights) {
            value = gp_descriptor_add(process, value, close_on_exec, GP_KIND_UNKNOWN);
        } else if (credentials && !offset) {
            value = to_host ? gp_pid_to_host(process, value) : gp_pid_to_guest(process, value);
        }
        gp_put_integer(bytes, sizeof value, big && !to_host, value);
    }
    return true;
}

static size_t control_header_size(const struct gp_process *process)
{
    return process->arch->word_size + 2 * sizeof(int);
}

static int load_control(struct gp_process *process, uint64_t address, uint64_t size,
                        struct message *message)
{
    size_t header_size = control_header_size(process), used = 0;
    for (uint64_t offset = 0, members[3]; offset + header_size <= size;
         offset += gp_align_up(members[0], process->arch->word_size)) {
        if (!gp_load_struct(process, address + offset, "wii", members))
            return -EFAULT;
        if (members[0] < header_size || members[0] > size - offset)
            return -EINVAL;
        size_t data_size = members[0] - header_size;
        if (data_size > LARGEST_CONTROL || CMSG_SPACE(data_size) > LARGEST_CONTROL - used)
            return -ENOBUFS;
        struct cmsghdr *item = memset(message->control + used, 0, CMSG_SPACE(data_size));
        item->cmsg_len = CMSG_LEN(data_size);
        item->cmsg_level = gp_to_host(process, GP_SOCKET_LEVELS, members[1]);
        item->cmsg_type = (int)members[2];
        if (!gp_copy_from_guest(process, address + offset + header_size, "", CMSG_DATA(item),
                                data_size))
            return -EFAULT;
        if (!translate_control(process, item, data_size, true, false))
            return -EBADF;
        used += CMSG_SPACE(data_size);
    }
    message->header.msg_controllen = used;
    return 0;
}

/* Returns how much of the guest's room, which is known to be writable, it has used. */
static uint64_t store_control(struct gp_process *process, uint64_t address, uint64_t room,
                              struct msghdr *header, bool close_on_exec)
{
    size_t header_size = control_header_size(process), used = 0;
    for (struct cmsghdr *item = CMSG_FIRSTHDR(header); item; item = CMSG_NXTHDR(header, item)) {
        size_t size = item->cmsg_len - CMSG_LEN(0);
        bool general = item->cmsg_level == SOL_SOCKET;
        if (general &&
            (item->cmsg_type == SO_TIMESTAMP_OLD || item->cmsg_type == SO_TIMESTAMPNS_OLD) &&
            process->arch->word_size == 4) {
            memmove(CMSG_DATA(item) + 4, CMSG_DATA(item) + 8, 4);
            size = 8;
        }
        bool fits = room - used >= header_size;
        size_t kept = fits ? MIN(size, room - used - header_size) : 0;
        if (general && item->cmsg_type == SCM_RIGHTS) {
            kept -= kept % sizeof(int);
            for (size_t offset = kept; offset < size; offset += sizeof(int))
                close((int)gp_get_integer(CMSG_DATA(item) + offset, sizeof(int), false));
        }
        header->msg_flags |= kept < size ? MSG_CTRUNC : 0;
        if (!fits)
            continue;
        translate_control(process, item, kept, false, close_on_exec);
        gp_store_struct(process, address + used, "wii",
                        GP_VALUES(header_size + kept,
                                  gp_to_guest(process, GP_SOCKET_LEVELS, item->cmsg_level),
                                  item->cmsg_type));
        gp_copy_to_guest(process, address + used + header_size, "", CMSG_DATA(item), kept);
        used = MIN(room, used + gp_align_up(header_size + kept, process->arch->word_size));
    }
    return used;
}

static int64_t transfer_message(struct gp_syscall *call, uint64_t address, int64_t flags)
{
    struct gp_process *process = call->process;
    bool sends = call->row->detail;
    uint64_t guest[HEADER_WORDS];
    struct message message;
    if (!gp_load_struct(process, address, HEADER_FORMAT, guest))
        return -EFAULT;
    int64_t result = gp_load_vectors(call, guest[VECTORS], guest[VECTOR_COUNT],
                                     sends ? GP_READ : GP_WRITE, message.vectors);
    if (result < 0)
        return result == -EINVAL && guest[VECTOR_COUNT] > GP_MOST_VECTORS ? -EMSGSIZE : result;
    struct msghdr *header = &message.header;
    *header = (struct msghdr){.msg_name = guest[NAME] ? &message.address.bytes : nullptr,
                              .msg_iov = message.vectors,
                              .msg_iovlen = result,
                              .msg_control = message.control};
    if (sends) {
        if ((guest[NAME] && (result = gp_load_socket_address(process, guest[NAME], guest[NAME_SIZE],
                                                             &message.address))) ||
            (result = load_control(process, guest[CONTROL], guest[CONTROL_SIZE], &message)))
            return result;
        header->msg_namelen = guest[NAME] ? message.address.size : 0;
        return send_message(call, header, flags);
    }

    uint64_t room = guest[CONTROL] ? MIN(guest[CONTROL_SIZE], LARGEST_CONTROL) : 0;
    if (!gp_call_buffer(call, guest[CONTROL], room, GP_WRITE))
        return -EFAULT;
    header->msg_namelen = sizeof message.address.bytes;
    header->msg_controllen = room ? LARGEST_CONTROL : 0;
    if ((result = receive_message(call, header, flags)) < 0)
        return result;
    guest[CONTROL_SIZE] =
        store_control(process, guest[CONTROL], room, header, flags & MSG_CMSG_CLOEXEC);
    guest[FLAGS] = header->msg_flags & ~(MSG_CMSG_CLOEXEC & ~flags);
    message.address.size = header->msg_namelen;
    if (!gp_store_struct(process, address, HEADER_FORMAT, guest))
        return -EFAULT;
    int stored = guest[NAME]
                     ? gp_store_socket_address(process, guest[NAME],
                                               address + process->arch->word_size, &message.address)
                     : 0;
    return stored ? stored : result;
}

static int64_t serve_message(struct gp_syscall *call)
{
    return transfer_message(call, call->argument[1], call->argument[2]);
}

/* Only the first message waits. Callers must expect fewer than they asked for. */
static int64_t serve_messages(struct gp_syscall *call)
{
    struct gp_process *process = call->process;
    unsigned word = process->arch->word_size;
    size_t number = call->descriptor - process->descriptors.table.items;
    int64_t flags = call->argument[3] & ~MSG_WAITFORONE, count = 0;
    for (; count < MIN(call->argument[2], GP_MOST_VECTORS); count++) {
        uint64_t address = call->argument[1] + count * (HEADER_WORDS + 1) * word;
        call->descriptor =
            gp_descriptor_find(process, (int64_t)number); /* the table may have grown */
        int64_t result = transfer_message(call, address, flags | (count ? MSG_DONTWAIT : 0));
        if (result >= 0 &&
            !gp_memory_put(process->memory, address + HEADER_WORDS * word, 4, result))
            result = -EFAULT;
        if (result < 0)
            return count ? count : result;
        call->wait->progress = 0;
    }
    return count;
}

const struct gp_syscall_row gp_message_calls[] = {
    {"send", "dbzi", serve_buffer, true},
    {"sendto", "dbzixu", serve_buffer, true},
    {"recv", "dxzi", serve_buffer, false},
    {"recvfrom", "dxzixx", serve_buffer, false},
    {"sendmsg", "dxi", serve_message, true},
    {"recvmsg", "dxi", serve_message, false},
    {"sendmmsg", "dxui", serve_messages, true},
    {"recvmmsg", "dxuix", serve_messages, false},
    {},
};
