/* How many cores this process can keep busy.
 *
 * A container sees all the cores of its host, but may have the time of only a few. More threads than
 * that use up the quota early in each period, and then all stand still until the next. */

#include "core.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>

/* Reads up to two numbers from the file `name` in `folder`, and says how many there were. */
static int read_numbers(const char *folder, const char *name, long long numbers[2]) {
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= (int)sizeof path) return 0;
    FILE *file = fopen(path, "re");
    if (!file) return 0;
    int count = fscanf(file, "%lld %lld", &numbers[0], &numbers[1]);
    fclose(file);
    return count;
}

/* The quota of the control group at `folder`, in whole cores but at least 1, or SIZE_MAX. */
static size_t group_quota(const char *folder) {
    long long quota[2], period[2];
    /* Version 2 has "QUOTA PERIOD" or "max PERIOD". Version 1 has two files, and -1 for none. */
    if (read_numbers(folder, "cpu.max", quota) == 2) {
        period[0] = quota[1];
    } else if (read_numbers(folder, "cpu.cfs_quota_us", quota) < 1 ||
               read_numbers(folder, "cpu.cfs_period_us", period) < 1) {
        return SIZE_MAX;
    }
    if (quota[0] <= 0 || period[0] <= 0) return SIZE_MAX;
    return quota[0] < period[0] ? 1 : (size_t)(quota[0] / period[0]);
}

/* The least quota of `group` and its ancestors. In a container the group's path may be the host's,
 * and not exist; the container's own group is then the topmost folder. */
static size_t least_quota(const char *mounts, const char *hierarchy, const char *group) {
    char folder[PATH_MAX];
    int length = snprintf(folder, sizeof folder, "%s/%s/%s", mounts, hierarchy, group);
    if (length >= (int)sizeof folder) return SIZE_MAX;
    char *below_top = folder + length - strlen(group) - 1;
    size_t least = SIZE_MAX;
    for (char *end = folder + length; end; end = strrchr(below_top, '/')) {
        *end = 0;
        size_t quota = group_quota(folder);
        if (quota < least) least = quota;
    }
    return least;
}

size_t rt_cpu_quota(const char *groups, const char *mounts) {
    FILE *file = fopen(groups, "re");
    if (!file) return SIZE_MAX;
    size_t least = SIZE_MAX;
    /* Each line is "NUMBER:CONTROLLERS:GROUP". Version 2 names no controllers, and is mounted at the
     * top. Each hierarchy of version 1 is mounted under the names of its controllers. */
    for (char line[PATH_MAX]; fgets(line, sizeof line, file);) {
        char *controllers = strchr(line, ':');
        char *group = controllers ? strchr(++controllers, ':') : NULL;
        if (!group) continue;
        *group++ = 0;
        group[strcspn(group, "\n")] = 0;
        size_t quota = least_quota(mounts, controllers, group);
        if (quota < least) least = quota;
    }
    fclose(file);
    return least;
}

size_t rt_usable_cores(void) {
    cpu_set_t cores;
    size_t count = sched_getaffinity(0, sizeof cores, &cores) == 0 ? (size_t)CPU_COUNT(&cores) : 1;
    size_t quota = rt_cpu_quota("/proc/self/cgroup", "/sys/fs/cgroup");
    return quota < count ? quota : count;
}
