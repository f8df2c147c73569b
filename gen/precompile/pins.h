// The whole problems that stand for a pin, and whether it has a valid one.
#ifndef KERNMILL_GEN_PINS_H
#define KERNMILL_GEN_PINS_H

#include "../../runtime/plan.h"

extern const km_catalog KERNMILL_CATALOG;

const km_op *op_of(const km_instance *instance);
// Sets `family` to the instance's op, layout, type and target. False if it held those already.
bool enter_family(char family[KM_MAX_NAME_BYTES], const km_instance *instance);

int sample_count(const km_pin *pin);
// Writes the pin's problem, with values in place of each `*`.
km_status print_sample(km_text *text, const km_pin *pin, const km_instance *instance, int sample);
// Refuses a pin that no op, layout and type of its query takes, whatever its open values are.
km_status check_pin(const km_pin *pin);

#endif
