// cmocka, with tests that list themselves, so that none can be left out. They run in their order.
#ifndef UNIT_H
#define UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

__attribute__((unused)) static struct {
    struct CMUnitTest all[64];
    size_t count;
} unit_tests;

#define TEST(name)                                                                                 \
    static void name(void **state);                                                                \
    __attribute__((constructor)) static void list_##name(void) {                                   \
        unit_tests.all[unit_tests.count++] = (struct CMUnitTest)cmocka_unit_test(name);            \
    }                                                                                              \
    static void name(__attribute__((unused)) void **state)

#define RUN_TESTS(set_up, tear_down)                                                               \
    _cmocka_run_group_tests(__FILE__, unit_tests.all, unit_tests.count, set_up, tear_down)

#endif
