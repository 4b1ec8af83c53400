// An exception from another thread, and a cancellation, which unwinds through a signal frame.
#include <future>
#include <iostream>
#include <stdexcept>
#include <unistd.h>

struct Farewell {
    ~Farewell()
    {
        std::cout << "unwound\n";
    }
};

static void *wait_for_ever(void *started)
{
    const Farewell farewell;
    static_cast<std::promise<void> *>(started)->set_value();
    for (;;)
        pause();
}

int main()
{
    try {
        std::async(std::launch::async, [] { throw std::runtime_error("from a thread"); }).get();
    } catch (const std::exception &error) {
        std::cout << error.what() << '\n';
    }
    std::promise<void> started;
    pthread_t thread;
    pthread_create(&thread, nullptr, wait_for_ever, &started);
    started.get_future().wait();
    usleep(2000);
    pthread_cancel(thread);
    pthread_join(thread, nullptr);
}
