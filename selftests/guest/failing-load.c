// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * failing-load MODEL: loads it with the kernel's first allocation made to fail, then
 * its second, and so on until there is none left to fail. After each refusal the
 * old model must still give a reading. It prints the attempts and the refusals.
 */

#include "guest.h"
#include "kernel/control.h"
#include "kernel/events.h"
#include "model/model.h"

#define FAIL_NTH "/proc/self/fail-nth"

static GBytes *image_of(const char *path)
{
	struct kwatt_event events[KWATT_MAX_FEATURES], *event = events;
	struct model *model = model_read(path, nullptr);

	if (!model)
		errx(1, "%s is no model", path);
	for_each_item(feature, feature, model->features) {
		if (!event_resolve(feature->name, feature->event, event++, nullptr))
			errx(1, "there is no counter '%s'", feature->name);
	}
	return model_quantise(model, events, nullptr);
}

/* Returns whether it loaded. *@failed says whether the kernel got as far as the @nth allocation. */
static bool load_failing(GBytes *image, int nth, bool *failed)
{
	g_autoptr(Link) link = link_open(nullptr);
	int control = open(FAIL_NTH, O_RDWR);
	char left[16] = "";

	/* The acknowledgment may be what is lost. */
	setsockopt(nl_socket_get_fd(link->socket), SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ .tv_sec = 5 }, sizeof(struct timeval));
	dprintf(control, "%d", nth);
	bool loaded = control_load(link, image, nullptr);
	if (pread(control, left, sizeof(left) - 1, 0) <= 0 || pwrite(control, "0", 1, 0) != 1)
		err(1, FAIL_NTH);
	*failed = !strtol(left, nullptr, 10);
	close(control);
	return loaded;
}

int main(int, char **argv)
{
	struct link *link = link_open(nullptr);
	GBytes *image = image_of(argv[1]), *old;
	struct status before, after;
	struct kwatt_tables tables;
	int nth = 0, refusals = 0;

	old = link && control_status(link, &before, nullptr) ? control_read_back(link, &tables, nullptr) : nullptr;
	if (!old)
		errx(1, "no model is running");
	for (bool failed = true; failed;) {
		bool loaded = load_failing(image, ++nth, &failed);

		if (!control_status(link, &after, nullptr) || after.no_data[0])
			errx(1, "no reading after allocation %d failed: %s", nth, after.no_data);
		if (loaded && !strcmp(after.name, before.name))
			errx(1, "allocation %d failed, and the load claims to have worked", nth);
		refusals += !strcmp(after.name, before.name);
		if (strcmp(after.name, before.name) && !control_load(link, old, nullptr))
			errx(1, "the old model does not load again");
	}
	printf("%d %d\n", nth, refusals);
	return 0;
}
