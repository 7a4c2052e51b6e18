/* Marks spans and waits in ways whose answers are known. The first argument names the way. */
#include <bareperf.h>

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

enum {
    REQUESTS = 200,
    SLOW_REQUEST = 137,
    HOLD_US = 200000,
};

pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t other_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
sem_t is_held;

static long long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void mark(const char *name, long count)
{
    while (count--) {
        bareperf_span_begin(name);
        bareperf_span_end(name);
    }
}

static pthread_t start(void *(*function)(void *), const char *name)
{
    pthread_t thread;
    pthread_create(&thread, NULL, function, (void *)name);
    return thread;
}

static void *compact(void *name)
{
    pthread_setname_np(pthread_self(), name);
    pthread_mutex_lock(&cache_lock);
    sem_post(&is_held);
    usleep(HOLD_US);
    pthread_mutex_unlock(&cache_lock);
    usleep(HOLD_US / 4);
    return NULL;
}

static NOINLINE void look_up(void)
{
    pthread_mutex_lock(&cache_lock);
    pthread_mutex_unlock(&cache_lock);
}

/* Prints the slow request's time in ns, as taken inside its span and outside. */
static void serve(int protocol)
{
    pthread_mutexattr_t kind;
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_setprotocol(&kind, protocol);
    pthread_mutex_init(&cache_lock, &kind);
    pthread_t compactor = 0;
    for (int i = 0; i < REQUESTS; i++) {
        if (i == SLOW_REQUEST) {
            compactor = start(compact, "compactor");
            sem_wait(&is_held);
        }
        long long outside = now_ns();
        bareperf_span_begin("request");
        long long inside = now_ns();
        bareperf_span_begin("look up");
        look_up();
        bareperf_span_end("look up");
        inside = now_ns() - inside;
        bareperf_span_end("request");
        if (i == SLOW_REQUEST)
            printf("%lld %lld\n", inside, now_ns() - outside);
    }
    pthread_join(compactor, NULL);
}

static int ends[2];

static void *end_waits(void *name)
{
    pthread_setname_np(pthread_self(), name);
    usleep(HOLD_US);
    pthread_cond_signal(&changed);
    usleep(HOLD_US);
    sem_post(&is_held);
    usleep(HOLD_US);
    if (write(ends[1], "", 1) == 1)
        usleep(HOLD_US);
    return NULL;
}

static int wait_in_each_way(void)
{
    char byte;
    if (pipe(ends) != 0 || nice(5) < 0)
        return 1;
    pthread_t helper = start(end_waits, "helper");
    pthread_mutex_lock(&other_lock);
    pthread_cond_wait(&changed, &other_lock);
    sem_wait(&is_held);
    return read(ends[0], &byte, 1) != 1 || pthread_join(helper, NULL);
}

static void *mark_in_thread(void *name)
{
    mark(name, 10);
    return NULL;
}

/* Leaves one span open at the exec, which the new program tries to end. */
static int branch_out(const char *program)
{
    for (int round = 0; round < 50; round++) {
        pthread_t one = start(mark_in_thread, "thread"), other = start(mark_in_thread, "thread");
        pthread_join(one, NULL);
        pthread_join(other, NULL);
    }
    bareperf_span_begin("parent");
    pid_t child = fork();
    mark(child ? "after fork" : "child", 1000);
    if (child) {
        waitpid(child, NULL, 0);
        bareperf_span_end("parent");
        return 0;
    }
    bareperf_span_begin("across exec");
    execlp(program, program, "die", NULL);
    return 1;
}

static void die(void)
{
    bareperf_span_end("across exec");
    closefrom(0);
    mark("before death", 7);
    raise(SIGKILL);
}

/* The recorder stands still, so the ring must overflow. */
static void flood(long count)
{
    kill(getppid(), SIGSTOP);
    mark("flood", count);
    kill(getppid(), SIGCONT);
}

static volatile long handled;

static void handle(int number)
{
    (void)number;
    mark("handler", 1);
    handled++;
}

/* Prints how many spans it marked in all. */
static void interrupt(void)
{
    long count = 0;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = handle}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    for (; handled < 50; count++)
        mark("main", 1);
    signal(SIGALRM, SIG_IGN);
    printf("%ld\n", count + handled);
}

/* Marks three spans for each line of input, and echoes it. */
static void obey(void)
{
    char line[80];
    while (fgets(line, sizeof line, stdin)) {
        line[strcspn(line, "\n")] = '\0';
        mark(line, 3);
        puts(line);
        fflush(stdout);
    }
}

int main(int argc, char **argv)
{
    const char *way = argv[1];
    sem_init(&is_held, 0, 0);
    errno = EDOM;
    bareperf_span_begin(NULL);
    if (!strcmp(way, "mark")) {
        mark(argv[2], strtol(argv[3], NULL, 10));
        return errno != EDOM;
    }
    if (!strcmp(way, "kinds"))
        return wait_in_each_way();
    if (!strcmp(way, "branch"))
        return branch_out(argv[0]);
    if (!strcmp(way, "serve"))
        serve(argc > 2 ? PTHREAD_PRIO_INHERIT : PTHREAD_PRIO_NONE);
    else if (!strcmp(way, "die"))
        die();
    else if (!strcmp(way, "flood"))
        flood(strtol(argv[2], NULL, 10));
    else if (!strcmp(way, "interrupt"))
        interrupt();
    else if (!strcmp(way, "obey"))
        obey();
    return 0;
}
