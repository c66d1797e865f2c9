/* Questions to the CPU and the kernel. */

#include "core.h"

#include <string.h>
#include <time.h>

uint64_t rt_nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

#if defined(__x86_64__)

#include <cpuid.h>

enum { IN_EAX, IN_EBX, IN_ECX, IN_EDX };
/* The bits of XCR0 for the registers that the kernel must save. */
enum { NEEDS_XMM = 0, NEEDS_YMM = 0x06, NEEDS_ZMM = 0xe6 };

static bool cpuid_bit(unsigned leaf, unsigned subleaf, unsigned word, unsigned bit) {
    unsigned words[4];
    return __get_cpuid_count(leaf, subleaf, &words[0], &words[1], &words[2], &words[3]) &&
           (words[word] >> bit & 1);
}

static unsigned saved_registers(void) {
    unsigned low = 0, high = 0;
    bool has_xgetbv = cpuid_bit(1, 0, IN_ECX, 27);
    if (has_xgetbv) __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
}

bool rt_cpu_has(const char *feature) {
    static const struct {
        const char *name;
        unsigned leaf, subleaf, word, bit, registers;
    } features[] = {
        {"sse3", 1, 0, IN_ECX, 0, NEEDS_XMM},
        {"ssse3", 1, 0, IN_ECX, 9, NEEDS_XMM},
        {"fma", 1, 0, IN_ECX, 12, NEEDS_YMM},
        {"sse4.1", 1, 0, IN_ECX, 19, NEEDS_XMM},
        {"sse4.2", 1, 0, IN_ECX, 20, NEEDS_XMM},
        {"movbe", 1, 0, IN_ECX, 22, NEEDS_XMM},
        {"popcnt", 1, 0, IN_ECX, 23, NEEDS_XMM},
        {"avx", 1, 0, IN_ECX, 28, NEEDS_YMM},
        {"f16c", 1, 0, IN_ECX, 29, NEEDS_YMM},
        {"bmi", 7, 0, IN_EBX, 3, NEEDS_XMM},
        {"avx2", 7, 0, IN_EBX, 5, NEEDS_YMM},
        {"bmi2", 7, 0, IN_EBX, 8, NEEDS_XMM},
        {"avx512f", 7, 0, IN_EBX, 16, NEEDS_ZMM},
        {"avx512dq", 7, 0, IN_EBX, 17, NEEDS_ZMM},
        {"avx512ifma", 7, 0, IN_EBX, 21, NEEDS_ZMM},
        {"avx512cd", 7, 0, IN_EBX, 28, NEEDS_ZMM},
        {"avx512bw", 7, 0, IN_EBX, 30, NEEDS_ZMM},
        {"avx512vl", 7, 0, IN_EBX, 31, NEEDS_ZMM},
        {"avx512vbmi", 7, 0, IN_ECX, 1, NEEDS_ZMM},
        {"avx512vbmi2", 7, 0, IN_ECX, 6, NEEDS_ZMM},
        {"gfni", 7, 0, IN_ECX, 8, NEEDS_XMM},
        {"avx512vnni", 7, 0, IN_ECX, 11, NEEDS_ZMM},
        {"avx512vpopcntdq", 7, 0, IN_ECX, 14, NEEDS_ZMM},
        {"avxvnni", 7, 1, IN_EAX, 4, NEEDS_YMM},
        {"avx512bf16", 7, 1, IN_EAX, 5, NEEDS_ZMM},
        {"lzcnt", 0x80000001, 0, IN_ECX, 5, NEEDS_XMM},
    };
    for (size_t i = 0; i < sizeof features / sizeof *features; i++) {
        if (strcmp(features[i].name, feature) != 0) continue;
        return (features[i].registers & ~saved_registers()) == 0 &&
               cpuid_bit(features[i].leaf, features[i].subleaf, features[i].word, features[i].bit);
    }
    return false;
}

#elif defined(__aarch64__)

#include <sys/auxv.h>

bool rt_cpu_has(const char *feature) {
    unsigned long has = getauxval(AT_HWCAP);
    if (strcmp(feature, "rdm") == 0) return has & HWCAP_ASIMDRDM;
    if (strcmp(feature, "fullfp16") == 0) return (has & HWCAP_FPHP) && (has & HWCAP_ASIMDHP);
    if (strcmp(feature, "dotprod") == 0) return has & HWCAP_ASIMDDP;
    return false;
}

#else

bool rt_cpu_has(const char *feature) {
    (void)feature;
    return false;
}

#endif
