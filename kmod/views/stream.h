/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_STREAM_H
#define KWATT_STREAM_H

#include <net/genetlink.h>

#include "core/config.h"

/* One socket's subscription to windows, or to the cap's events. */
struct kwatt_stream {
	struct notifier_block listener;
	const struct genl_family *family;
	struct sock *socket;
	u32 portid;
	bool records;
	bool timed;
	bool yields;
	bool follows_cap;
	struct kwatt_recording recording;
};

struct kwatt_stream *kwatt_stream_open(const struct genl_family *family, struct sock *socket,
				       struct genl_info *info, struct kwatt_reason *why);
void kwatt_stream_make_way(void);
void kwatt_stream_close(struct kwatt_stream *stream);

#endif /* KWATT_STREAM_H */
