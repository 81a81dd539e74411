/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_TRAINING_H
#define KWATT_TRAINING_H

#include "cmd/fitting.h"

/* All but the path may be left zero. */
struct training_job {
	char *output_path;
	char *name;
	char **domain_cpus;	/* COMPONENT=LIST */
	char **event_options;	/* NAME[=SPEC] */
	int window_ms;
	gboolean skip_validation;
	gboolean accept_idle;
	bool chose_loads;	/* a sweep needs fewer windows than a recording of whatever ran */
};

void training_label_model(struct model *model, const struct trace *trace);
[[nodiscard]]
struct model *training_run(const struct dataset *dataset, const struct training_job *job, GError **error);

#endif /* KWATT_TRAINING_H */
