// SPDX-License-Identifier: GPL-2.0-only
/*
 * The machine as a powercap zone, with the cap as its constraint. The core lets
 * only root read energy_uj, but anyone power_uw, which is therefore hwmon's mean.
 *
 * Many tools look only for intel-rapl, so the zone can have that name too. The
 * alias has no constraint: thermal daemons set limits on any RAPL that they find.
 */

#include <linux/capability.h>
#include <linux/module.h>
#include <linux/powercap.h>
#include <kwatt/api.h>
#ifdef CONFIG_X86
#include <asm/msr.h>
#endif

#include "cap/cap.h"
#include "compat.h"
#include "core/meter.h"
#include "views/views.h"

struct view {
	struct powercap_control_type *type;
	struct powercap_zone *zone;
};

static struct view own, alias, mmio_alias;
static DEFINE_MUTEX(views_lock);
static bool rapl_alias;
static DEFINE_MUTEX(lock);	/* makes each read, change and write of the settings one step */
static u64 disabled_uw;		/* the limit that enabling the zone brings back */

static int get_energy(struct powercap_zone *zone, u64 *uj)
{
	struct kwatt_reading reading;
	/* The lock ends an overdue window, which brings the OS counters up to date. */
	int err = kwatt_meter_lock()->no_data ? -ENODATA : 0;

	kwatt_meter_unlock();
	err = err ?: kwatt_read_energy(KWATT_MACHINE, &reading);
	if (!err)
		*uj = reading.value;
	return err;
}

/* Readers take this for where the counter wraps, and some hold it in a signed number. */
static int get_energy_range(struct powercap_zone *zone, u64 *uj)
{
	*uj = S64_MAX;
	return 0;
}

static int get_power(struct powercap_zone *zone, u64 *uw)
{
	struct kwatt_coarse coarse;
	int err = kwatt_meter_read_coarse(&coarse);

	if (!err)
		*uw = coarse.power_uw[0];
	return err;
}

static struct kwatt_cap_settings settings_now(void)
{
	struct kwatt_cap_status status;

	kwatt_cap_read(&status);
	return status.settings;
}

enum setting { LIMIT, WINDOW, ENABLED };

/* The core turns every error into its own, so the reason goes to the log. */
static int change(enum setting what, u64 value)
{
	struct kwatt_reason why = { "out of memory" };
	struct kwatt_cap_settings settings;
	u64 remembered_uw = 0;
	int err;

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	mutex_lock(&lock);
	settings = settings_now();
	if (what == WINDOW) {
		settings.window_ms = min_t(u64, div_u64(value, USEC_PER_MSEC), U32_MAX);
		remembered_uw = disabled_uw;
	} else if (what == LIMIT) {
		settings.uw = value;
	} else {
		remembered_uw = value ? 0 : settings.uw ?: disabled_uw;
		settings.uw = value ? settings.uw ?: disabled_uw : 0;
	}
	err = kwatt_cap_set(&settings, &why);
	if (err)
		pr_info("kwatt: %s\n", why.text);
	else
		WRITE_ONCE(disabled_uw, remembered_uw);
	mutex_unlock(&lock);
	return err;
}

/* A cap that is set some other way replaces the disabled one too. */
static int on_cap(struct notifier_block *block, unsigned long event, void *status)
{
	if (((struct kwatt_cap_status *)status)->settings.uw)
		WRITE_ONCE(disabled_uw, 0);
	return NOTIFY_OK;
}

static struct notifier_block cap_listener = { .notifier_call = on_cap };

static int set_enable(struct powercap_zone *zone, bool enabled)
{
	return change(ENABLED, enabled);
}

static int get_enable(struct powercap_zone *zone, bool *enabled)
{
	*enabled = settings_now().uw;
	return 0;
}

static int set_limit(struct powercap_zone *zone, int constraint, u64 uw)
{
	return change(LIMIT, uw);
}

static int get_limit(struct powercap_zone *zone, int constraint, u64 *uw)
{
	*uw = settings_now().uw ?: READ_ONCE(disabled_uw);
	return 0;
}

static int set_window(struct powercap_zone *zone, int constraint, u64 us)
{
	return change(WINDOW, us);
}

static int get_window(struct powercap_zone *zone, int constraint, u64 *us)
{
	*us = (u64)settings_now().window_ms * USEC_PER_MSEC;
	return 0;
}

static const char *get_name(struct powercap_zone *zone, int constraint)
{
	return "long_term";
}

static const struct powercap_zone_ops zone_ops = {
	.get_energy_uj = get_energy,
	.get_max_energy_range_uj = get_energy_range,
	.get_power_uw = get_power,
	.set_enable = set_enable,
	.get_enable = get_enable,
};

static const struct powercap_zone_ops alias_ops = {
	.get_energy_uj = get_energy,
	.get_max_energy_range_uj = get_energy_range,
};

static const struct powercap_zone_constraint_ops constraint_ops = {
	.set_power_limit_uw = set_limit,
	.get_power_limit_uw = get_limit,
	.set_time_window_us = set_window,
	.get_time_window_us = get_window,
	.get_name = get_name,
};

static int add_view(struct view *view, const char *type_name, const char *zone_name)
{
	struct powercap_control_type *type = powercap_register_control_type(NULL, type_name, NULL);
	struct powercap_zone *zone;

	if (IS_ERR(type))
		return PTR_ERR(type);
	zone = powercap_register_zone(NULL, type, zone_name, NULL, view == &own ? &zone_ops : &alias_ops,
				      view == &own, &constraint_ops);
	if (IS_ERR(zone))
		powercap_unregister_control_type(type);
	else
		*view = (struct view){ type, zone };
	return PTR_ERR_OR_ZERO(zone);
}

static void remove_view(struct view *view)
{
	if (!view->zone)
		return;
	powercap_unregister_zone(view->type, view->zone);
	powercap_unregister_control_type(view->type);
	view->zone = NULL;
}

/* Its driver may not be loaded yet, and must find its name free. VMs have these counters, at zero. */
static bool has_real_rapl(void)
{
	struct device *taken = class_find_device_by_name(own.type->dev.class, "intel-rapl");
	u64 __maybe_unused energy;

	put_device(taken);
#ifdef CONFIG_X86
	if ((!rdmsrq_safe(MSR_PKG_ENERGY_STATUS, &energy) && energy) ||
	    (!rdmsrq_safe(MSR_AMD_PKG_ENERGY_STATUS, &energy) && energy))
		return true;
#endif
	return taken;
}

/* Before the module has started and after it has stopped, this only notes the wish. */
static int follow_wish(bool wanted)
{
	int err = 0;

	/* Real laptops have the mirror too, and powerstat 0.03.01 reads nothing else. */
	if (wanted && own.zone && !alias.zone)
		err = has_real_rapl() ? -EEXIST : add_view(&alias, "intel-rapl", "package-0") ?:
						  add_view(&mmio_alias, "intel-rapl-mmio", "package-0");
	if (!wanted || err) {
		remove_view(&mmio_alias);
		remove_view(&alias);
	}
	if (err == -EEXIST)
		pr_info("kwatt: this machine has real RAPL, so there is no alias\n");
	rapl_alias = wanted && !err;
	return err;
}

static int set_alias(const char *text, const struct kernel_param *param)
{
	bool wanted;
	int err = kstrtobool(text, &wanted);

	mutex_lock(&views_lock);
	err = err ?: follow_wish(wanted);
	mutex_unlock(&views_lock);
	return err;
}

static const struct kernel_param_ops alias_param_ops = { .set = set_alias, .get = param_get_bool };
module_param_cb(rapl_alias, &alias_param_ops, &rapl_alias, 0644);
MODULE_PARM_DESC(rapl_alias, "Also show the estimate as intel-rapl, where there is no real RAPL");

int kwatt_powercap_init(void)
{
	int err;

	mutex_lock(&views_lock);
	err = add_view(&own, "kwatt", "kwatt");
	if (!err)
		kwatt_cap_listen(&cap_listener);
	follow_wish(rapl_alias);
	mutex_unlock(&views_lock);
	return err;
}

void kwatt_powercap_exit(void)
{
	mutex_lock(&views_lock);
	follow_wish(false);
	kwatt_cap_unlisten(&cap_listener);
	remove_view(&own);
	mutex_unlock(&views_lock);
}
