// What the HIP library of ROCm 6 and 7 has beyond that of ROCm 5: hipDeviceProp_t, laid out anew.
#include "driver.h"

enum { ARCH_NAME_OFFSET = 1160, PROPERTIES_BYTES = 1472 };

EXPORT result hipGetDevicePropertiesR0600(char *properties, int device) {
    return emulated_hip_properties(properties, PROPERTIES_BYTES, ARCH_NAME_OFFSET, device);
}
