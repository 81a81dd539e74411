/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_REPORT_CAP_H
#define KWATT_REPORT_CAP_H

#include "json.h"
#include "kernel/control.h"

extern const char *const cap_state_names[KWATT_CAP_BLIND + 1];

char *cap_limit_text(const struct cap_status *cap);
void cap_print(const struct cap_status *cap);
json_t *cap_json(const struct cap_status *cap);

#endif /* KWATT_REPORT_CAP_H */
