/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_LIMIT_H
#define KWATT_LIMIT_H

#include <linux/pm_qos.h>

/* A floor or a ceiling on the frequency, with a value of its own for each cpufreq policy. */
struct kwatt_limit {
	struct list_head link;
	enum freq_qos_req_type type;
	struct freq_qos_request requests[];	/* by the first CPU of each policy */
};

void kwatt_limits_init(void);
void kwatt_limits_exit(void);

/* These may sleep. */
struct kwatt_limit *kwatt_limit_create(enum freq_qos_req_type type);
int kwatt_limit_set(struct kwatt_limit *limit, int cpu, u32 khz);
void kwatt_limit_free(struct kwatt_limit *limit);

#endif /* KWATT_LIMIT_H */
