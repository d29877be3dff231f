/* shortage.h is for C alone. */
#include <chrono>
#include <new>

extern "C" void shortage_await(unsigned tries);

/* `new` does not say when it has succeeded, so refusals that follow closely are taken to be of one request.
 */
static void await_memory()
{
    using clock = std::chrono::steady_clock;
    static thread_local unsigned tries;
    static thread_local clock::time_point last;
    if (clock::now() - last > std::chrono::seconds(1))
        tries = 0;
    shortage_await(tries++);
    last = clock::now();
}

extern "C" void shortage_cover_cpp()
{
    std::set_new_handler(await_memory);
}
