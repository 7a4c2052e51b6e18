// usage: sharing vector|mutexes|pool plain|padded SECONDS. The padding is what c2c advises.
#include <atomic>
#include <chrono>
#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

struct alignas(64) Padded : std::atomic<long> {
};

template <class Slot> struct Sharded {
    std::vector<Slot> slots = std::vector<Slot>(2);
    void add(int shard)
    {
        slots[shard].fetch_add(1, std::memory_order_relaxed); // in add
    }
};

template <size_t alignment> struct alignas(64) Locks {
    alignas(alignment) std::mutex first;
    alignas(alignment) std::mutex second;
};

static inline void pass_through(std::mutex &mutex)
{
    std::lock_guard<std::mutex> guard(mutex); // in pass_through
} // in pass_through

template <class Step> static void repeat(Step step)
{
    std::thread([step] {
        for (;;)
            step();
    }).detach();
}

template <class Slot> static void count_in_vector()
{
    auto *counts = new Sharded<Slot>;
    repeat([counts] { counts->add(0); });
    repeat([counts] { counts->add(1); });
}

template <size_t alignment> static void take_locks()
{
    auto locks = std::make_shared<Locks<alignment>>();
    repeat([locks] { pass_through(locks->first); });
    repeat([locks] { pass_through(locks->second); });
}

template <class Slot> static void count_in_pool()
{
    alignas(64) static Slot counts[5];
    static std::deque<int> jobs{0, 1, 2, 3, 4};
    alignas(64) static std::mutex mutex;
    auto do_job = [] {
        std::unique_lock<std::mutex> lock(mutex);
        int job = jobs.front();
        jobs.pop_front();
        lock.unlock();
        for (int i = 0; i < 200000; i++)
            counts[job]++; // in operator()
        lock.lock();
        jobs.push_back(job);
    };
    repeat(do_job);
    repeat(do_job);
}

int main(int, char **words)
{
    std::string name = words[1];
    bool is_padded = std::string(words[2]) == "padded";
    if (name == "vector")
        is_padded ? count_in_vector<Padded>() : count_in_vector<std::atomic<long>>();
    if (name == "mutexes")
        is_padded ? take_locks<64>() : take_locks<8>();
    if (name == "pool")
        is_padded ? count_in_pool<Padded>() : count_in_pool<std::atomic<long>>();
    std::this_thread::sleep_for(std::chrono::duration<double>(std::stod(words[3])));
    std::_Exit(0);
}
