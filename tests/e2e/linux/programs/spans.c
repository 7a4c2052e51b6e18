/* Marks spans and waits in ways whose answers are known. The first argument names the way. */
#include <bareperf.h>

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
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

/* The leak check needs ptrace, which the recorder's timer has taken. */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the sanitizer's name
const char *__asan_default_options(void)
{
    return "detect_leaks=0";
}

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

static void work(long long cpu_ns)
{
    struct timespec used;
    do
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    while (used.tv_sec * 1000000000LL + used.tv_nsec < cpu_ns);
}

static void work_in_span(void)
{
    bareperf_span_begin("work");
    work(60000000);
    bareperf_span_end("work");
}

static volatile bool is_over;

static void *hold_meekly(void *name)
{
    pthread_setname_np(pthread_self(), name);
    if (nice(10) < 0)
        exit(1);
    usleep(HOLD_US / 10);
    pthread_mutex_lock(&cache_lock);
    sem_post(&is_held);
    work(20000000);
    pthread_mutex_unlock(&cache_lock);
    return NULL;
}

static void *crowd_out(void *name)
{
    pthread_setname_np(pthread_self(), name);
    if (nice(3) < 0)
        exit(1);
    while (!is_over)
        continue;
    return NULL;
}

/* On one CPU, the holder has to share it with a task that outranks it. */
static void invert(void)
{
    pthread_t middle = start(crowd_out, "middle"), low = start(hold_meekly, "low");
    sem_wait(&is_held);
    look_up();
    is_over = true;
    pthread_join(middle, NULL);
    pthread_join(low, NULL);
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
    if (pipe(ends) != 0)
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

/* Likewise the kernel's rings. */
static void stall(long sleeps)
{
    bareperf_span_begin("stalled");
    kill(getppid(), SIGSTOP);
    while (sleeps--)
        usleep(1);
    kill(getppid(), SIGCONT);
    bareperf_span_end("stalled");
    for (int i = 0; i < 5; i++)
        usleep(HOLD_US / 4);
    mark("later", 1);
}

/* Any call is fatal but the last, and that for a clock which the vDSO cannot read. */
static void mark_sealed(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clock_gettime, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    mark("first", 1);
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
        exit(1);
    mark("sealed", 1000);
    syscall(SYS_exit_group, 0);
}

/* As a stray pointer might, while the recorder reads. */
static void scribble(void)
{
    mark("sound", 1);
    char line[512];
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps) && !strstr(line, "memfd:bareperf"))
        continue;
    fclose(maps);
    char *end;
    uint32_t *first = (uint32_t *)strtoul(line, &end, 16);
    uint32_t *last = (uint32_t *)strtoul(end + 1, NULL, 16), noise = 1;
    for (int round = 0; round < 5; round++) {
        /* The first words name the protocol. Small numbers make positions that look right. */
        for (uint32_t *word = first + 4; word < last; word++) {
            noise = noise * 1103515245 + 12345;
            *word = word < first + 16 ? (uint32_t)round * 20000 : noise;
        }
        usleep(HOLD_US / 10);
    }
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
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); /* for kernels that allow only ancestors */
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
    else if (!strcmp(way, "stall"))
        stall(strtol(argv[2], NULL, 10));
    else if (!strcmp(way, "invert"))
        invert();
    else if (!strcmp(way, "sealed"))
        mark_sealed();
    else if (!strcmp(way, "scribble"))
        scribble();
    else if (!strcmp(way, "work"))
        work_in_span();
    else if (!strcmp(way, "obey"))
        obey();
    return 0;
}
