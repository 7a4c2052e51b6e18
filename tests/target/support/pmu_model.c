#include "pmu_model.h"

/* CRm and opc2, under c9. */
enum {
    PMCR = 0xC0,
    PMCNTENSET = 0xC1,
    PMCNTENCLR = 0xC2,
    PMOVSR = 0xC3,
    PMSWINC = 0xC4,
    PMSELR = 0xC5,
    PMCEID0 = 0xC6,
    PMCEID1 = 0xC7,
    PMCCNTR = 0xD0,
    PMXEVTYPER = 0xD1,
    PMXEVCNTR = 0xD2,
    PMINTENSET = 0xE1,
};

struct pmu_model pmu_model = {.midr = 0x410FC075, .version = 2, .counters = 4};

/* How many of these events make the counter count one, or 0 if they never do. */
static uint64_t events_per_count(const struct pmu *pmu, uint32_t counter, uint32_t code)
{
    if ((pmu->control & PMCR_ENABLE) == 0 || (pmu->enabled >> counter & 1) == 0)
        return 0;
    if (counter == CYCLE_COUNTER)
        return code != EVENT_CYCLES ? 0 : pmu->control & PMCR_DIVIDE ? 64 : 1;
    return pmu->types[counter] == code && !pmu_model.prohibited;
}

static void advance(struct pmu *pmu, uint32_t code, uint64_t events)
{
    for (uint32_t counter = 0; counter < 32; counter++) {
        uint64_t per_count = events_per_count(pmu, counter, code);
        uint64_t counts = per_count == 1 ? events : 0;
        if (per_count > 1) {
            counts = (pmu->divider + events) / per_count;
            pmu->divider = (pmu->divider + events) % per_count;
        }
        pmu->overflows |= (uint32_t)(pmu->counts[counter] + counts > UINT32_MAX) << counter;
        pmu->counts[counter] += counts;
    }
}

void pmu_run(uint32_t code, uint64_t events, const struct bareperf_regs *regs)
{
    struct pmu *pmu = &pmu_model.cores[this_cpu];

    while (events > 0) {
        uint64_t step = events;
        for (uint32_t counter = 0; counter < 32; counter++) {
            uint64_t per_count = events_per_count(pmu, counter, code);
            uint64_t to_interrupt = ((1ULL << 32) - pmu->counts[counter]) * per_count -
                                    (per_count > 1 ? pmu->divider : 0) + pmu_model.skid;
            if (per_count != 0 && to_interrupt < step)
                step = to_interrupt;
        }
        advance(pmu, code, step);
        events -= step;
#if BAREPERF_HW_PMU
        if ((pmu->overflows & pmu->interrupts) != 0)
            bareperf_pmu_interrupt(regs);
#endif
        assert_int_equal(pmu->overflows & pmu->interrupts, 0);
    }
}

void pmu_count(uint32_t code, uint64_t events)
{
    struct bareperf_regs regs = stopped_at(0, CODE_START, NULL, 0);
    pmu_run(code, events, &regs);
}

/* Access to a counter that does not exist is unpredictable. */
static uint32_t selected(const struct pmu *pmu)
{
    assert_true(pmu->selected < pmu_model.counters);
    return pmu->selected;
}

uint32_t armv7a_model_read(unsigned crm, unsigned opc2)
{
    const struct pmu *pmu = &pmu_model.cores[this_cpu];

    switch (crm << 4 | opc2) {
    case PMCR:
        return 0x41070000U | pmu_model.counters << 11 | pmu->control;
    case PMCEID0:
    case PMCEID1:
        assert_true(pmu_model.events != 0);
        return (uint32_t)(pmu_model.events >> (opc2 == 7 ? 32 : 0));
    case PMCCNTR:
        return pmu->counts[CYCLE_COUNTER];
    case PMXEVCNTR:
        return pmu->counts[selected(pmu)];
    default:
        fail_msg("read of c9, c%u, %u", crm, opc2);
        return 0;
    }
}

uint32_t armv7a_model_read_id(unsigned crm, unsigned opc2)
{
    assert_true((crm == 0 && opc2 == 0) || (crm == 1 && opc2 == 2));
    return crm == 0 ? pmu_model.midr : pmu_model.version << 24 | 0x10555;
}

void armv7a_model_write(unsigned crm, unsigned opc2, uint32_t value)
{
    struct pmu *pmu = &pmu_model.cores[this_cpu];

    assert_true(this_core()->masked); /* or an interrupt could change PMSELR */
    switch (crm << 4 | opc2) {
    case PMCR:
        assert_int_equal(value & 0x6, 0); /* these bits would reset others' counters */
        pmu->control = value & 0x39;
        break;
    case PMCNTENSET:
        pmu->enabled |= value;
        break;
    case PMCNTENCLR:
        pmu->enabled &= ~value;
        break;
    case PMOVSR:
        pmu->overflows &= ~value;
        break;
    case PMSWINC:
        assert_int_equal(value, 1);
        advance(pmu, 0x00, 1);
        break;
    case PMSELR:
        pmu->selecting = value;
        break;
    case PMCCNTR:
        pmu->counts[CYCLE_COUNTER] = value;
        break;
    case PMXEVTYPER:
        pmu->types[selected(pmu)] = value;
        break;
    case PMXEVCNTR:
        pmu->counts[selected(pmu)] = value;
        break;
    case PMINTENSET:
        pmu->interrupts |= value;
        break;
    default:
        fail_msg("write to c9, c%u, %u", crm, opc2);
    }
}

/* A write to PMSELR is sure to act only after an ISB. */
void armv7a_model_synchronize(void)
{
    pmu_model.cores[this_cpu].selected = pmu_model.cores[this_cpu].selecting;
}
