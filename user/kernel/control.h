/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_CONTROL_H
#define KWATT_CONTROL_H

#include <kwatt/validate.h>

#include "kernel/link.h"

struct channel_status {
	char name[KWATT_NAME_BYTES];
	double watts;
	double joules;
};

struct cap_status {
	enum kwatt_cap_state state;
	double watts;
	double guard_pct;
	double window_s;
	double limit_mhz;	/* 0 for none */
	double idle_pct;
	double throttled_s;
	double over_s;
	double out_of_range_pct;	/* of about the last second */
};

struct cap_request {
	double watts;		/* 0 removes it */
	double guard_pct;	/* NaN to go by the model */
	double window_s;
	gboolean force;
};

/* Text that does not apply is empty. */
struct status {
	char no_data[256];
	char name[KWATT_NAME_BYTES];
	char origin[KWATT_TEXT_BYTES];
	char hardware[KWATT_TEXT_BYTES];
	char meter_scope[KWATT_NAME_BYTES];
	bool other_hardware;
	char tick_hook[32];
	char frequency_source[32];
	double error_pct;	/* NaN if uncalibrated */
	double band_pct;	/* NaN unless it is a guess */
	guint32 model_hash;
	double out_of_range_pct;
	double isolated_pct;
	guint isolated_cpus;
	guint uncovered_cpus;
	guint window_ms;
	struct channel_status total;
	struct channel_status components[KWATT_MAX_COMPONENTS];
	guint nr_components;
	struct cap_status cap;
};

[[nodiscard]]
bool control_load(struct link *link, GBytes *image, GError **error);
[[nodiscard]]
bool control_unload(struct link *link, GError **error);
[[nodiscard]]
bool control_cap(struct link *link, const struct cap_request *cap, GError **error);
[[nodiscard]]
bool control_follow_cap(struct link *link, struct status *status, GError **error);
[[nodiscard]]
bool control_pin(struct link *link, guint cpu, guint khz, GError **error);
[[nodiscard]]
bool control_status(struct link *link, struct status *status, GError **error);
[[nodiscard]]
GBytes *control_read_back(struct link *link, struct kwatt_tables *tables, GError **error);

#endif /* KWATT_CONTROL_H */
