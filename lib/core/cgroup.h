/* The limits that a container or a scheduler has put on this process through its control groups, as they stood
 * when it first asked. */
#pragma once

#include <stddef.h>

/* The CPU quota in cores, rounded up; INT_MAX if there is none. */
int pk_cgroup_cores(void);
/* The memory limit in bytes; SIZE_MAX if there is none. */
size_t pk_cgroup_memory(void);
