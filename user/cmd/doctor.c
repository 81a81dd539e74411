// SPDX-License-Identifier: GPL-2.0-or-later

#include <math.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "calibrate/load.h"
#include "calibrate/selftest.h"
#include "cmd/cmd.h"
#include "guess/guess.h"
#include "kernel/control.h"
#include "kernel/cpus.h"
#include "kernel/events.h"
#include "kernel/hardware.h"
#include "meter/meter.h"
#include "saved.h"
#include "sysfs.h"

#define SECURE_BOOT "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"

constexpr double MOST_SAMPLING_PCT = 0.5;

enum verdict { FINE, NOTE, PROBLEM };

static gboolean self_test;

static const GOptionEntry options[] = {
	{ "self-test", 0, 0, G_OPTION_ARG_NONE, &self_test, "Also run known loads for half a minute, and check the module against perf, /proc and RAPL", nullptr },
	{ "json", 0, 0, G_OPTION_ARG_NONE, &cmd_wants_json, "Print JSON, for scripts", nullptr },
	{}
};

struct checkup {
	struct utsname kernel;
	bool module_loaded;
	const char *subject;
	json_t *findings;
	guint problems;
};

/* @remedy is NULL if there is nothing to do. */
G_GNUC_PRINTF(4, 5)
static void report(struct checkup *c, enum verdict level, const char *remedy, const char *format, ...)
{
	static const char *const words[] = { "ok", "note", "problem" };
	va_list args;

	va_start(args, format);
	json_t *finding = json_vsprintf(format, args);
	va_end(args);
	json_array_append_new(c->findings, json_pack("{s:s s:s s:o? s:s?}", "check", c->subject, "verdict", words[level],
						     "finding", finding, "remedy", remedy));
	c->problems += level == PROBLEM;
}

static bool is_raspberry_pi(const struct checkup *c)
{
	return strstr(c->kernel.release, "-rpi-") || g_file_test("/etc/rpi-issue", G_FILE_TEST_EXISTS);
}

static void check_architecture(struct checkup *c)
{
	guint major = 0, minor = 0;

	if (strcmp(c->kernel.machine, "x86_64") && strcmp(c->kernel.machine, "aarch64"))
		report(c, PROBLEM, is_raspberry_pi(c) ? "install the 64-bit Raspberry Pi OS" : "boot an x86-64 or arm64 kernel",
		       "the kernel is for %s", c->kernel.machine);
	else if (sscanf(c->kernel.release, "%u.%u", &major, &minor) != 2 || major * 100 + minor < 601)
		report(c, PROBLEM, "boot Linux 6.1 or later", "Linux %s is too old", c->kernel.release);
	else
		report(c, FINE, nullptr, "Linux %s on %s", c->kernel.release, c->kernel.machine);
}

/* Raspberry Pi OS names its packages by flavour since Debian 12, and had just one before. */
static char *headers_remedy(const struct checkup *c)
{
	const char *flavour = strstr(c->kernel.release, "-rpi-");

	if (flavour)
		return g_strconcat("sudo apt install linux-headers", flavour, nullptr);
	if (is_raspberry_pi(c))
		return g_strdup("sudo apt install raspberrypi-kernel-headers");
	if (g_file_test("/etc/redhat-release", G_FILE_TEST_EXISTS))
		return g_strconcat("sudo dnf install kernel-devel-", c->kernel.release, nullptr);
	if (g_file_test("/etc/debian_version", G_FILE_TEST_EXISTS))
		return g_strconcat("sudo apt install linux-headers-", c->kernel.release, ", or upgrade and reboot if that is gone", nullptr);
	return g_strconcat("install your distribution's headers for ", c->kernel.release, nullptr);
}

static void check_headers(struct checkup *c)
{
	g_autofree char *path = g_strdup_printf("/lib/modules/%s/build", c->kernel.release);
	g_autofree char *remedy = headers_remedy(c);

	if (g_file_test(path, G_FILE_TEST_IS_DIR))
		report(c, FINE, nullptr, "%s", path);
	else
		report(c, c->module_loaded ? NOTE : PROBLEM, remedy, "there is no %s to build the module against", path);
}

static bool secure_boot_is_on(void)
{
	g_autofree char *variable = nullptr;
	size_t bytes;

	/* Four bytes of attributes, and then the value. */
	return g_file_get_contents(SECURE_BOOT, &variable, &bytes, nullptr) && bytes == 5 && variable[4];
}

static void check_signing(struct checkup *c)
{
	g_autofree char *lockdown = sysfs_read("/sys/kernel/security", "lockdown");
	bool enforced = sysfs_says("/sys/module/module/parameters", "sig_enforce", "Y") || (lockdown && !strstr(lockdown, "[none]"));

	if (!secure_boot_is_on() && !enforced)
		report(c, FINE, nullptr, "off, so an unsigned module loads");
	else if (c->module_loaded)
		report(c, FINE, nullptr, "on, and the module was accepted");
	else
		report(c, PROBLEM, "let DKMS build and sign the module, run 'sudo mokutil --import /var/lib/dkms/mok.pub' (on Ubuntu, /var/lib/shim-signed/mok/MOK.der), reboot, and choose Enroll MOK",
		       "%s: a module with no enrolled key fails with \"Key was rejected by service\"",
		       secure_boot_is_on() ? "Secure Boot is on" : "the kernel demands signed modules");
}

static const char *step_to_calibration(void)
{
	g_autoptr(GPtrArray) meters = meters_found(nullptr);

	if (meters->len && saved_has_model())
		return "sudo kwatt calibrate; or remove " SAVED_MODEL ", which kwatt learn does not replace";
	if (saved_read_learning().meter[0])
		return "nothing: kwatt learn is at work, and needs some minutes of varied load";
	if (!meters->len)
		return "with no meter, keep it. If you know the power, give it: sudo kwatt load --default --idle-watts W --max-watts W --save";
	return "sudo kwatt calibrate, which takes ten minutes, or sudo systemctl enable --now kwatt-learn";
}

static void check_module(struct checkup *c)
{
	g_autoptr(GError) error = nullptr;
	g_autoptr(Link) link = link_open(&error);
	struct status status;

	if (!g_file_test("/proc/modules", G_FILE_TEST_EXISTS))
		report(c, PROBLEM, "boot a kernel with CONFIG_MODULES", "this kernel has no loadable modules");
	else if (!c->module_loaded)
		report(c, PROBLEM, "sudo systemctl start kwatt, sudo modprobe kwatt, or 'make run' in the source",
		       "it is not loaded, so only run and watch give watts, from a guess");
	else if (!link || !control_status(link, &status, &error))
		report(c, PROBLEM, "run kwatt on the host, in its own network namespace", "it is loaded, but does not answer here");
	else if (status.name[0] && status.no_data[0])
		report(c, PROBLEM, "free that counter, or load another model", "there is no reading: %s", status.no_data);
	else if (!status.name[0])
		report(c, NOTE, "sudo kwatt load --default, for a guess", "it is loaded, with no model");
	else if (isnan(status.error_pct))
		report(c, NOTE, step_to_calibration(), "it is loaded, with an uncalibrated model: %s", status.origin);
	else
		report(c, FINE, nullptr, "it runs the model %s, with a held-out error of %.2f%%", status.name, status.error_pct);
}

static void check_pmu(struct checkup *c)
{
	bool watchdog = sysfs_says("/proc/sys/kernel", "nmi_watchdog", "1");
	const char *remedy = watchdog ? "sudo sysctl kernel.nmi_watchdog=0" :
					"if it is not kwatt's model that holds the rest, stop what does, such as perf or a guest";
	guint slots = event_count_slots(nullptr);
	struct kwatt_event cycles;

	(void)event_resolve("cycles", nullptr, &cycles, nullptr);
	int err = event_try(&cycles, sched_getcpu());
	if (err == EACCES || err == EPERM)
		report(c, NOTE, "sudo kwatt doctor", "it cannot be probed without root");
	else if (err)
		report(c, NOTE, "calibrate as usual, and the model uses OS counters; in a VM, the host can pass a PMU on (QEMU: -cpu host)",
		       "there is none");
	else
		report(c, slots < 2 ? NOTE : FINE, slots < 2 ? remedy : nullptr, "%u of its slots are free%s", slots,
		       watchdog ? ", and the NMI watchdog holds one" : "");
}

static void check_cpufreq(struct checkup *c)
{
	g_auto(GStrv) policies = sysfs_glob(CPUS "/cpufreq/policy*");
	g_autofree char *driver = policies[0] ? sysfs_read(policies[0], "scaling_driver") : nullptr;
	g_autoptr(GArray) grid_khz = cpus_grid_khz(-1);

	if (driver && grid_khz->len)
		report(c, FINE, nullptr, "%s, from %u to %u MHz", driver, g_array_index(grid_khz, guint32, 0) / 1000,
		       g_array_index(grid_khz, guint32, grid_khz->len - 1) / 1000);
	else
		report(c, NOTE, "in a VM, nothing; else let the OS control P-states in the firmware's settings",
		       "there is no driver, so a model has one P-state");
}

static void check_meters(struct checkup *c)
{
	g_autoptr(GPtrArray) meters = meters_found(nullptr);
	g_autofree char *ipmitool = g_find_program_in_path("ipmitool");

	for (guint i = 0; i < meters->len; i++) {
		const struct meter *meter = meters->pdata[i];

		if (!strcmp(meter->name, "ipmi") && !ipmitool)
			report(c, NOTE, "install ipmitool", "there is a BMC, and nothing to read it with");
		else if (!strcmp(meter->scope, METER_UNKNOWN))
			report(c, NOTE, "if you calibrate with it, --scope can say", "%s, but it is not known what that covers", meter->name);
		else
			report(c, FINE, nullptr, "%s, for %s power", meter->name, meter->scope);
	}
	if (!meters->len && facts_read("").chassis == CHASSIS_VIRTUAL)
		report(c, NOTE, "nothing: kwatt guess estimates this VM's share of its host", "none was found, as is usual in a VM");
	else if (!meters->len)
		report(c, NOTE, "on a server, sudo modprobe -a acpi_power_meter ipmi_devintf; on a laptop, unplug it; or use --meter 'cmd:COMMAND' or --meter manual",
		       "none was found to calibrate with");
}

static void check_loads(struct checkup *c)
{
	g_autofree char *program = g_find_program_in_path(LOAD_PROGRAM);

	if (program)
		report(c, FINE, nullptr, "%s", program);
	else
		report(c, NOTE, "install " LOAD_PROGRAM ", or give calibrate your own workload", LOAD_PROGRAM " is missing");
}

static void check_permissions(struct checkup *c)
{
	g_autofree char *map = sysfs_read("/proc/self", "uid_map");

	if (geteuid())
		report(c, NOTE, "use sudo to calibrate, load or read fine values", "not root: only the coarse reading is open");
	else if (map && !g_str_has_suffix(map, " 4294967295"))
		report(c, PROBLEM, "run kwatt on the host", "root only in a user namespace");
	else
		report(c, FINE, nullptr, "root");
}

static void report_comparison(struct checkup *c, const struct comparison *one)
{
	c->subject = one->subject;
	if (one->unknown)
		report(c, NOTE, nullptr, "%s: not compared, as %s", one->load, one->unknown);
	else
		report(c, one->agrees ? FINE : PROBLEM, one->agrees ? nullptr : one->remedy, "%s: kwatt %.4g, %s %.4g %s (%+.1f%%)",
		       one->load, one->ours, one->source, one->theirs, one->unit, 100 * (one->ours / one->theirs - 1));
}

static void check_by_self_test(struct checkup *c)
{
	g_autofree char *hardware = hardware_name();
	g_autoptr(GError) error = nullptr;
	struct self_test test;

	if (!self_test)
		return;
	bool finished = self_test_run(&test, &error);
	report(c, FINE, nullptr, "kwatt " KWATT_VERSION " on %s%s", hardware, hardware_hosts_guests() ? ", a KVM host" : "");
	if (finished)
		report(c, FINE, nullptr, "tick hook: %s; frequency: %s", test.status.tick_hook,
		       test.status.frequency_source);
	for (guint i = 0; i < test.count; i++)
		report_comparison(c, &test.comparisons[i]);
	c->subject = "cost";
	if (finished)
		report(c, test.sampling_pct < MOST_SAMPLING_PCT ? FINE : NOTE,
		       test.sampling_pct < MOST_SAMPLING_PCT ? nullptr : "use a model with fewer hardware events",
		       "the tick takes %.4f%% of a busy CPU, and a window %.0f us", test.sampling_pct, 1e6 * test.work_s);
	c->subject = "self-test";
	if (!finished)
		report(c, PROBLEM, "mend that, and run it again", "it could not finish: %s", error->message);
}

static bool run(char **, int, GError **error)
{
	static const struct {
		const char *subject;
		void (*run)(struct checkup *c);
	} checks[] = {
		{ "architecture", check_architecture }, { "headers", check_headers }, { "Secure Boot", check_signing },
		{ "module", check_module }, { "PMU", check_pmu }, { "cpufreq", check_cpufreq }, { "meter", check_meters },
		{ "loads", check_loads }, { "permissions", check_permissions }, { "self-test", check_by_self_test },
	};
	struct checkup c = { .module_loaded = g_file_test("/sys/module/kwatt", G_FILE_TEST_EXISTS), .findings = json_array() };
	g_autoptr(GString) text = g_string_new(nullptr);

	uname(&c.kernel);
	for (size_t i = 0; i < G_N_ELEMENTS(checks); i++) {
		c.subject = checks[i].subject;
		checks[i].run(&c);
	}
	for (size_t i = 0; i < json_array_size(c.findings); i++) {
		const char *subject, *verdict, *finding = "?", *remedy = nullptr;
		json_t *row = json_array_get(c.findings, i);

		json_unpack(row, "{s:s s:s s:s}", "check", &subject, "verdict", &verdict, "finding", &finding);
		remedy = json_string_value(json_object_get(row, "remedy"));
		g_string_append_printf(text, "%s%-8s %-13s %s", i ? "\n" : "", verdict, subject, finding);
		if (remedy)
			g_string_append_printf(text, "\n%22s remedy: %s", "", remedy);
	}
	cmd_show(c.findings, nullptr, text->str);
	return !c.problems || fail(error, "%u problem%s", c.problems, c.problems == 1 ? "" : "s");
}

const struct command doctor_command = {
	.name = "doctor",
	.operands = "",
	.summary = "Check what kwatt needs on this machine, and say how to get what is missing",
	.options = { options },
	.fewest_operands = 0,
	.most_operands = 0,
	.run = run,
	.describe = nullptr,
};
