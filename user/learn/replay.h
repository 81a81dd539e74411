/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_REPLAY_H
#define KWATT_REPLAY_H

#include "learn/learner.h"

struct prediction *learner_replay(struct learner *learner, const struct trace *trace);

#endif /* KWATT_REPLAY_H */
