#include "liteos_a_user.h"

#include "los_process_pri.h"
#include "los_vm_dump.h"
#include "los_vm_map.h"

#if BAREPERF_MAPPINGS

#define USER_STACK_PAGES 16U /* how far above sp a backtrace may reach */
#define USER_PATH_SIZE 256U
#define USER_FIXED_PROGRAM_BASE 0x02000000U

struct user_sample {
    LosVmSpace *space; /* NULL unless user code is being sampled */
    bool pinned;
    struct bareperf_mapping found; /* the last in this sample; its callers tend to share it */
    char path[USER_PATH_SIZE];
};

static struct user_sample user_samples[LOSCFG_KERNEL_CORE_NUM];

/* LOS_RegionFind() without its mutex. The kernel exports it, but in no header. */
LosVmMapRegion *OsFindRegion(LosRbTree *tree, VADDR_T address, size_t length);

/* Another core could unmap a page between the look at its entry and the read of it. */
static void user_pin_pages(struct user_sample *sample)
{
#ifdef LOSCFG_PAGE_TABLE_FINE_LOCK
    sample->pinned = LOSCFG_KERNEL_CORE_NUM == 1; /* no one lock covers them */
#else
    if (!sample->pinned) {
        LOS_SpinLock(&sample->space->archMmu.lock); /* held briefly, and never by user code */
        sample->pinned = true;
    }
#endif
}

void bareperf_liteos_a_enter_user(void)
{
    struct user_sample *sample = &user_samples[ArchCurrCpuid()];

    sample->space = OsCurrProcessGet()->vmSpace;
    sample->pinned = false;
    sample->found.end = 0;
}

void bareperf_liteos_a_leave_user(void)
{
    struct user_sample *sample = &user_samples[ArchCurrCpuid()];

#ifndef LOSCFG_PAGE_TABLE_FINE_LOCK
    if (sample->pinned) {
        LOS_SpinUnlock(&sample->space->archMmu.lock);
    }
#endif
    sample->space = NULL;
}

bool bareperf_port_is_readable(uintptr_t address)
{
    const struct user_sample *sample = &user_samples[ArchCurrCpuid()];
    UINT32 flags = 0;

    if (sample->space == NULL) {
        return !LOS_IsUserAddress(address);
    }
    /* Uncached pages are a device's registers, which a read may disturb. */
    return sample->pinned && LOS_IsUserAddress(address) &&
           LOS_ArchMmuQuery(&sample->space->archMmu, address, NULL, &flags) == LOS_OK &&
           (flags & VM_MAP_REGION_FLAG_PERM_READ) != 0 &&
           (flags & VM_MAP_REGION_FLAG_CACHE_MASK) == VM_MAP_REGION_FLAG_CACHED;
}

bool bareperf_liteos_a_user_bounds(uintptr_t sp, struct bareperf_bounds *bounds)
{
    struct user_sample *sample = &user_samples[ArchCurrCpuid()];
    uintptr_t first = sp & ~((uintptr_t)PAGE_SIZE - 1);
    uintptr_t end = first;

    if (sample->space == NULL) {
        return false;
    }
    user_pin_pages(sample);
    while (end - first < USER_STACK_PAGES * PAGE_SIZE && bareperf_port_is_readable(end)) {
        end += PAGE_SIZE;
    }
    bounds->stack_end = end != first ? end : 0;
    bounds->code_start = USER_ASPACE_BASE;
    bounds->code_end = USER_ASPACE_BASE + USER_ASPACE_SIZE;
    return true;
}

/* With the scheduler's lock held, nobody can take the regions' mutex or wake up holding it. A
 * holder that is blocked, as on a page fault's read, is not in the middle of changing the tree. */
static bool user_regions_are_still(const LosVmSpace *space)
{
    const LosTaskCB *holder = space->regionMux.owner;

    return space->regionMux.muxCount == 0 ||
           (holder != NULL &&
            (holder->taskStatus & (OS_TASK_STATUS_PENDING | OS_TASK_STATUS_RUNNING)) ==
                OS_TASK_STATUS_PENDING);
}

/* The address that the classic format counts a file's addresses from. */
static uintptr_t user_load_base(LosVmSpace *space, LosVmMapRegion *region)
{
    for (;;) {
        LosVmMapRegion *below = OsFindRegion(&space->regionRbTree, region->range.base - 1, 1);

        if (below == NULL || !LOS_IsRegionFileValid(below) ||
            below->unTypeData.rf.vnode != region->unTypeData.rf.vnode) {
            break;
        }
        region = below;
    }
    if (BAREPERF_IS_SET(LOSCFG_KERNEL_DYNLOAD) && region->range.base == USER_FIXED_PROGRAM_BASE) {
        return 0;
    }
    return region->range.base;
}

static void user_describe(struct user_sample *sample, LosVmMapRegion *region)
{
    struct bareperf_mapping *found = &sample->found;
    const char *path = OsGetRegionNameOrFilePath(region);
    size_t length = 0;

    /* The region may go as soon as the lock does. */
    for (; path != NULL && path[length] != '\0' && length < USER_PATH_SIZE - 1; length++) {
        sample->path[length] = path[length];
    }
    sample->path[length] = '\0';
    *found = (struct bareperf_mapping){.start = region->range.base,
                                       .end = region->range.base + region->range.size,
                                       .path = sample->path};
    if (LOS_IsRegionFileValid(region)) {
        found->offset = BAREPERF_CLASSIC_FORMAT
                            ? found->start - user_load_base(sample->space, region)
                            : region->pgOff * PAGE_SIZE;
    }
}

/* Returns NULL if it has set sample->found, and otherwise the classic format's name for that. */
static const char *user_find(struct user_sample *sample, uintptr_t address)
{
    const char *failure = "unknown";
    UINT32 saved;

    if (sample->space == NULL) { /* the kernel was stopped, perhaps with the lock held */
        return failure;
    }
    if (address >= sample->found.start && address < sample->found.end) {
        return NULL;
    }
    SCHEDULER_LOCK(saved);
    if (user_regions_are_still(sample->space)) {
        LosVmMapRegion *region = OsFindRegion(&sample->space->regionRbTree, address, 1);

        failure = region != NULL ? NULL : "invalid";
        if (region != NULL) {
            user_describe(sample, region);
        }
    }
    SCHEDULER_UNLOCK(saved);
    return failure;
}

bool bareperf_port_mapping(uintptr_t address, struct bareperf_mapping *mapping)
{
    struct user_sample *sample = &user_samples[ArchCurrCpuid()];

    if (!LOS_IsUserAddress(address)) {
        return false;
    }
    const char *failure = user_find(sample, address);
    if (failure == NULL) {
        *mapping = sample->found;
        return true;
    }
    /* The stream can say nothing: a later sample's mapping then holds for this one too. */
    *mapping = (struct bareperf_mapping){address, address + 1, address, failure};
    return BAREPERF_CLASSIC_FORMAT;
}

#endif
