/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_JSON_H
#define KWATT_JSON_H

#include <jansson.h>

json_t *json_number(double value);
json_t *json_figure(double value);
char *json_to_text(json_t *json);

#endif /* KWATT_JSON_H */
