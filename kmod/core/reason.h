/* SPDX-License-Identifier: GPL-2.0-only */
/* Why a request was refused or a reading is missing, in words for the user. */
#ifndef KWATT_REASON_H
#define KWATT_REASON_H

#include <linux/kernel.h>

struct kwatt_reason {
	char text[224];
};

/* Fills @why and yields @err. */
#define kwatt_refuse(why, err, ...) \
	(snprintf((why)->text, sizeof(struct kwatt_reason), __VA_ARGS__), (err))

#endif /* KWATT_REASON_H */
