/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_REPORT_H
#define KWATT_REPORT_H

#include <linux/skbuff.h>

#include "cap.h"
#include "sampler.h"

int kwatt_report_status(struct sk_buff *skb, const struct kwatt_status *status);
int kwatt_report_cap(struct sk_buff *skb, const struct kwatt_cap_status *cap);

#endif /* KWATT_REPORT_H */
