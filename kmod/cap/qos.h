/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_QOS_H
#define KWATT_QOS_H

#include <linux/pm_qos.h>

/* A floor or a ceiling on the frequency, with a value of its own for each cpufreq policy. */
struct kwatt_qos {
	struct list_head link;
	enum freq_qos_req_type type;
	struct freq_qos_request requests[];	/* by the first CPU of each policy */
};

void kwatt_qos_init(void);
void kwatt_qos_exit(void);

/* These may sleep. */
struct kwatt_qos *kwatt_qos_create(enum freq_qos_req_type type);
int kwatt_qos_set(struct kwatt_qos *limit, int cpu, u32 khz);
void kwatt_qos_free(struct kwatt_qos *limit);

#endif /* KWATT_QOS_H */
