# shellcheck shell=bash
# A template folder with the op `tiny`, which compiles at once. Tests append to its files.

# write_tiny_op FOLDER
write_tiny_op() {
    put "$1/ops/tiny/op.lua" <<'END'
return {
    interface = 1,
    name = "tiny",
    keys = {
        { name = "size", kind = "sizes", help = "size" },
        { name = "pad", kind = "sizes_pair", per_axis = true, default = "1:2", help = "*/ \\" },
        { name = "gain", kind = "real", default = "0.25", help = "gain" },
        { name = "mode", kind = "choice", choices = { "low", "high" }, default = "high", help = "mode" },
    },
    rank_key = "size",
    layouts = { { name = "AB_AB", aliases = { "AB" }, rank = 2 }, { name = "BA_BA", rank = 2 } },
    types = { "FP32", "I8" },
    source = "ops/tiny/op.c",
}
END
    put "$1/ops/tiny/op.c.in" <<'END'
#include "catalog.h"
#include "kernmill_op.h"
km_status kmc_tiny_describe(km_job *job) { return km_add_tensor(job, &(km_tensor){.name = "y", .role = KM_OUTPUT}); }
km_expected kmc_tiny_reference(const km_job *j, const void *const t[], int o, const int64_t at[]) {
    return (km_expected){j && t && o && at, 0};
}
END
    put "$1/ops/tiny/plain.variant.lua" <<'END'
return {
    name = "plain",
    summary = "a \"summary\" */ ??/ with kmc_ in it",
    ops = { "tiny" },
    targets = { "c", "opencl" },
    source = "ops/tiny/plain.c",
    entry = "plain",
}
END
    put "$1/ops/tiny/plain.c.in" <<'END'
#include "kernmill_op.h"
void kmc_plain_offer(const km_job *job, km_offers *offers) { (void)job, (void)offers; }
void kmc_plain_build(const km_job *job, const int k[], km_steps *s) { (void)job, (void)k, (void)s; }
END
}
