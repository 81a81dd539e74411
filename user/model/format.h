/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the reader and the writer of model files agree on. */
#ifndef KWATT_FORMAT_H
#define KWATT_FORMAT_H

constexpr int MODEL_FORMAT_VERSION = 1;
constexpr int MODEL_MAX_FILE_BYTES = 64 << 20;

/* A factor's key for its knot, by enum kwatt_shape. */
static const char *const knot_keys[] = { nullptr, nullptr, "above", "below", "root_above" };

#endif /* KWATT_FORMAT_H */
