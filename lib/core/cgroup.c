/* Reads the limits of control groups. Version 1 has a tree of groups for each controller, version 2 has one tree for
 * all, and a machine may mix the two. A limit on any ancestor of our group holds for us too. */
#include "core/cgroup.h"

#include <limits.h>
#include <math.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CGROUP_ROOT "/sys/fs/cgroup"

/* Version 1 writes "no limit" as a number near 2^63. */
static const double UNLIMITED_BYTES = 0x1p62;

/* Gives the limit that one group sets, or infinity. */
typedef double limit_reader(const char *group);

/* The first two numbers of a group's file. One that is missing, or is "max" or -1 for no limit, becomes infinity. */
static void read_numbers(const char *group, const char *name, double numbers[2]) {
    char path[2 * PATH_MAX];
    char line[64] = "";
    snprintf(path, sizeof path, "%s/%s", group, name);
    FILE *file = fopen(path, "re");
    if (file) {
        if (!fgets(line, sizeof line, file)) line[0] = '\0';
        fclose(file);
    }
    char *next = line;
    for (int i = 0; i < 2; i++) {
        long long number = strtoll(next, &next, 10);
        numbers[i] = number > 0 ? (double)number : INFINITY;
    }
}

static double read_number(const char *group, const char *name) {
    double numbers[2];
    read_numbers(group, name, numbers);
    return numbers[0];
}

static double cores_of_quota(double quota, double period) { return isfinite(period) ? quota / period : INFINITY; }

static double cores_v1(const char *group) {
    return cores_of_quota(read_number(group, "cpu.cfs_quota_us"), read_number(group, "cpu.cfs_period_us"));
}

static double cores_v2(const char *group) {
    double quota_and_period[2];
    read_numbers(group, "cpu.max", quota_and_period);
    return cores_of_quota(quota_and_period[0], quota_and_period[1]);
}

static double bytes_v1(const char *group) { return read_number(group, "memory.limit_in_bytes"); }

/* Beyond memory.high a process is not killed, but it is slowed to a crawl. */
static double bytes_v2(const char *group) {
    return fmin(read_number(group, "memory.max"), read_number(group, "memory.high"));
}

/* Goes from our group up to the root of its tree. A container may see only its own group, mounted as that root; the
 * folders that are then missing set no limit. */
static double tightest_limit(const char *tree, const char *own_group, limit_reader *read_limit) {
    char group[PATH_MAX];
    snprintf(group, sizeof group, CGROUP_ROOT "%s%s", tree, own_group);
    char *below_root = group + strlen(CGROUP_ROOT) + strlen(tree);
    double limit = read_limit(group);
    for (char *slash; (slash = strrchr(below_root, '/'));) {
        *slash = '\0';
        limit = fmin(limit, read_limit(group));
    }
    return limit;
}

static bool lists_controller(char *controllers, const char *wanted) {
    while (controllers)
        if (strcmp(strsep(&controllers, ","), wanted) == 0) return true;
    return false;
}

/* Each line of /proc/self/cgroup is "number:controllers:group". That of version 2 names no controllers. */
static double find_limit(const char *controller, limit_reader *read_v1, limit_reader *read_v2) {
    FILE *memberships = fopen("/proc/self/cgroup", "re");
    if (!memberships) return INFINITY;
    char tree_v1[32];
    snprintf(tree_v1, sizeof tree_v1, "/%s", controller);
    double limit = INFINITY;
    char line[PATH_MAX];
    while (fgets(line, sizeof line, memberships)) {
        line[strcspn(line, "\n")] = '\0';
        char *group = line;
        strsep(&group, ":");
        char *controllers = strsep(&group, ":");
        if (!group) continue;
        if (*controllers == '\0')
            limit = fmin(limit, tightest_limit("", group, read_v2));
        else if (lists_controller(controllers, controller))
            limit = fmin(limit, tightest_limit(tree_v1, group, read_v1));
    }
    fclose(memberships);
    return limit;
}

/* Finding the limits takes dozens of system calls, and a tool makes several contexts, so they are found only once. */
static pthread_once_t limits_found = PTHREAD_ONCE_INIT;
static double core_limit, byte_limit;

static void find_limits(void) {
    core_limit = find_limit("cpu", cores_v1, cores_v2);
    byte_limit = find_limit("memory", bytes_v1, bytes_v2);
}

int pk_cgroup_cores(void) {
    pthread_once(&limits_found, find_limits);
    return (int)fmin(ceil(core_limit), INT_MAX);
}

size_t pk_cgroup_memory(void) {
    pthread_once(&limits_found, find_limits);
    return byte_limit < UNLIMITED_BYTES ? (size_t)byte_limit : SIZE_MAX;
}
