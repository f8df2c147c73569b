// Random views for `check --views`.
#ifndef CLI_VIEWS_H
#define CLI_VIEWS_H

#include "cli.h"

// The problem with strides for most of its tensors, unless it has some. The caller frees it.
char *with_views(const options *chosen, km_device *device, const char *query, const char *dense,
                 uint64_t state);

#endif
