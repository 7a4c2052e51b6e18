/* libFuzzer's entry. The environment variable FUZZ_TARGET chooses the target. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct fuzz_target *target;
    if (!target)
        target = fuzz_target_named(getenv("FUZZ_TARGET"));
    target->run(data, size);
    return 0;
}
