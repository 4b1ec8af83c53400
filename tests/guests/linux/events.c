/* Sockets are ones that this program opens itself, on the loopback interface or in its directory.
 */
#include "check.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <sys/un.h>

static char text[PAGE];

static void *signal_later(void *counter)
{
    nap(2);
    CHECK(eventfd_write((intptr_t)counter, 0x10203) == 0);
    return NULL;
}

static void select_poll_and_epoll_wait(void)
{
    int counter = dup2(eventfd(0, 0), 45), watcher = epoll_create1(0);
    struct epoll_event events[2] = {{EPOLLIN, {.u64 = UINT64_C(0x1122334455667788)}}};
    struct pollfd polled[] = {{counter, POLLIN, 0}, {99, POLLIN, 0}, {-1, POLLIN, 0}};
    fd_set set;
    CHECK(epoll_ctl(watcher, EPOLL_CTL_ADD, counter, events) == 0 &&
          epoll_wait(watcher, events, 2, 1) == 0);
    CHECK(poll(polled, 3, -1) == 1 && !polled[0].revents && polled[1].revents == POLLNVAL);
    FD_ZERO(&set);
    FD_SET(counter, &set);
    CHECK(select(counter + 1, &set, NULL, NULL, &(struct timeval){0, 1000}) == 0 &&
          !FD_ISSET(counter, &set));
    for (int how = 0; how < 3; how++) {
        eventfd_t value;
        pthread_t thread = start(signal_later, (void *)(intptr_t)counter);
        FD_SET(counter, &set);
        if (how == 0)
            CHECK(select(FD_SETSIZE, &set, NULL, NULL, NULL) == 1 && FD_ISSET(counter, &set));
        else if (how == 1)
            CHECK(poll(polled, 1, -1) == 1 && polled[0].revents == POLLIN);
        else
            CHECK(epoll_wait(watcher, events + 1, 1, -1) == 1 &&
                  events[1].data.u64 == events[0].data.u64);
        CHECK(eventfd_read(counter, &value) == 0 && value == 0x10203);
        finish(thread);
    }
}

static void timers_and_changes_are_readable(void)
{
    uint64_t expiries;
    int64_t begun = nanoseconds(CLOCK_MONOTONIC);
    int timer = timerfd_create(CLOCK_MONOTONIC, 0), changes = inotify_init();
    CHECK(timerfd_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 3 * MILLISECOND},
                          NULL) == 0);
    CHECK(read(timer, &expiries, sizeof expiries) == sizeof expiries && expiries == 1 &&
          close(timer) == 0);
    CHECK(nanoseconds(CLOCK_MONOTONIC) - begun >= 3 * MILLISECOND);

    struct inotify_event event;
    int watch = inotify_add_watch(changes, ".", IN_CREATE);
    CHECK(mkdir("inner", 0700) == 0 && read(changes, text, sizeof text) > 0);
    memcpy(&event, text, sizeof event);
    CHECK(event.wd == watch && event.mask == (IN_CREATE | IN_ISDIR) &&
          strcmp(text + sizeof event, "inner") == 0);
}

static int bound_to_loopback(int type, struct sockaddr_in *address)
{
    int bound = socket(AF_INET, type | SOCK_CLOEXEC, 0), found;
    socklen_t size = sizeof *address;
    *address = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    CHECK(bind(bound, (struct sockaddr *)address, size) == 0 &&
          getsockname(bound, (struct sockaddr *)address, &size) == 0);
    CHECK(address->sin_family == AF_INET && address->sin_port && size == sizeof *address);
    CHECK(getsockopt(bound, SOL_SOCKET, SO_TYPE, &found, &size) == 0 && found == type &&
          size == sizeof found);
    return bound;
}

static char much[3 << 20];

static void *send_much(void *address)
{
    int client = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(connect(client, address, sizeof(struct sockaddr_in)) == 0);
    CHECK(setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0);
    CHECK(send(client, much, sizeof much, 0) == sizeof much && recv(client, text, 1, 0) == 0);
    return NULL;
}

static void streams_connect(void)
{
    struct sockaddr_in address, peer;
    int listener = bound_to_loopback(SOCK_STREAM, &address),
        early = socket(AF_INET, SOCK_STREAM, 0);
    FAILS(connect(early, (struct sockaddr *)&address, sizeof address), ECONNREFUSED);
    CHECK(listen(listener, 1) == 0);
    pthread_t thread = start(send_much, &address);
    int server = accept(listener, (struct sockaddr *)&peer, &(socklen_t){sizeof peer});
    CHECK(server >= 0 && peer.sin_addr.s_addr == address.sin_addr.s_addr);
    CHECK(recv(server, much, sizeof much, MSG_WAITALL) == sizeof much);
    CHECK(setsockopt(server, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, 4000},
                     sizeof(struct timeval)) == 0);
    FAILS(read(server, text, 1), EAGAIN);
    CHECK(shutdown(server, SHUT_WR) == 0);
    finish(thread);
}

static void datagrams_keep_their_edges(void)
{
    struct sockaddr_in address, sender;
    int own = bound_to_loopback(SOCK_DGRAM, &address);
    struct iovec vectors[] = {{"first", 5}, {"second", 6}};
    struct mmsghdr messages[2] = {0};
    for (int i = 0; i < 2; i++)
        messages[i].msg_hdr = (struct msghdr){.msg_name = &address,
                                              .msg_namelen = sizeof address,
                                              .msg_iov = vectors + i,
                                              .msg_iovlen = 1};
    CHECK(sendmmsg(own, messages, 2, 0) == 2 && messages[1].msg_len == 6);
    CHECK(recvfrom(own, text, sizeof text, 0, (struct sockaddr *)&sender,
                   &(socklen_t){sizeof sender}) == 5 &&
          sender.sin_port == address.sin_port);
    CHECK(recv(own, text, 2, MSG_TRUNC) == 6);
    FAILS(recv(own, text, 1, MSG_DONTWAIT), EAGAIN);
}

static void descriptors_travel(void)
{
    struct sockaddr_un address = {AF_UNIX, "socket"};
    int receiver = socket(AF_UNIX, SOCK_DGRAM, 0), sender = socket(AF_UNIX, SOCK_DGRAM, 0), ends[2],
        copy;
    CHECK(chdir("inner") == 0 && bind(receiver, (struct sockaddr *)&address, sizeof address) == 0 &&
          access("../inner/socket", F_OK) == 0);
    CHECK(connect(sender, (struct sockaddr *)&address, sizeof address) == 0 &&
          socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct msghdr message = {.msg_iov = &(struct iovec){text, 1},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    struct cmsghdr *item = CMSG_FIRSTHDR(&message);
    *item = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(item), &(int){200}, sizeof(int));
    FAILS(sendmsg(sender, &message, 0), EBADF);
    memcpy(CMSG_DATA(item), &ends[1], sizeof(int));
    CHECK(sendmsg(sender, &message, 0) == 1);
    memset(control, 0, sizeof control);
    CHECK(recvmsg(receiver, &message, 0) == 1 && !message.msg_flags &&
          item->cmsg_level == SOL_SOCKET);
    memcpy(&copy, CMSG_DATA(item), sizeof copy);
    CHECK(copy != ends[1] && write(copy, "x", 1) == 1 && read(ends[0], text, 2) == 1);
}

static void a_directory_signals_its_changes(void)
{
    sigset_t set = set_of(SIGUSR1);
    siginfo_t info;
    mask(SIG_BLOCK, SIGUSR1);
    CHECK(mkdir("noticed", 0700) == 0);
    int directory = open("noticed", O_RDONLY);
    CHECK(fcntl(directory, F_SETSIG, SIGUSR1) == 0 && fcntl(directory, F_GETSIG) == SIGUSR1);
    if (fcntl(directory, F_NOTIFY, DN_CREATE) != 0) {
        puts("this kernel has no dnotify");
        return;
    }
    write_file("noticed/new", "", 0600);
    CHECK(sigwaitinfo(&set, &info) == SIGUSR1 && info.si_code == POLL_MSG &&
          info.si_fd == directory);
}

int main(void)
{
    RUN(select_poll_and_epoll_wait);
    RUN(timers_and_changes_are_readable);
    RUN(a_directory_signals_its_changes);
    RUN(streams_connect);
    RUN(datagrams_keep_their_edges);
    RUN(descriptors_travel);
    return 0;
}
