// SPDX-License-Identifier: GPL-2.0-or-later
/* The cap's status, for people and for scripts. */

#include <math.h>

#include "report/cap.h"

constexpr int OFTEN_PCT = 10;

const char *const cap_state_names[KWATT_CAP_BLIND + 1] = { "off", "waiting", "limiting", "blind" };

char *cap_limit_text(const struct cap_status *cap)
{
	GString *text = g_string_new(nullptr);

	if (cap->limit_mhz)
		g_string_printf(text, "%.0f MHz", cap->limit_mhz);
	if (cap->idle_pct)
		g_string_append_printf(text, "%s%.0f%% forced idle", text->len ? " and " : "", cap->idle_pct);
	if (!text->len)
		g_string_assign(text, "none now");
	if (cap->state == KWATT_CAP_BLIND)
		g_string_append(text, ", for the model's worst case, as there is no estimate");
	return g_string_free(text, false);
}

void cap_print(const struct cap_status *cap)
{
	g_autofree char *limit = cap_limit_text(cap);

	if (cap->state == KWATT_CAP_OFF) {
		puts("cap:          off");
		return;
	}
	printf("cap:          %g W over %g s, held at %.4g W by a guard band of %.3g%%\n", cap->watts, cap->window_s,
	       cap->watts * (1 - cap->guard_pct / 100), cap->guard_pct);
	printf("limit:        %s\n", limit);
	printf("throttled:    %.1f s, and %.1f s over the cap\n", cap->throttled_s, cap->over_s);
	if (cap->out_of_range_pct > OFTEN_PCT)
		puts("caution:      this load is beyond the model's trained range, so the true power may differ: calibrate under it");
}

json_t *cap_json(const struct cap_status *cap)
{
	return json_pack("{s:s s:o s:o s:o s:o s:o s:o s:o s:b}", "state", cap_state_names[cap->state],
			 "watts", json_number(cap->watts ?: NAN), "guard_pct", json_number(cap->watts ? cap->guard_pct : NAN),
			 "window_s", json_number(cap->window_s), "limit_mhz", json_number(cap->limit_mhz ?: NAN),
			 "idle_pct", json_number(cap->idle_pct), "throttled_s", json_number(cap->throttled_s),
			 "over_s", json_number(cap->over_s), "beyond_range", cap->out_of_range_pct > OFTEN_PCT);
}
