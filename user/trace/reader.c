// SPDX-License-Identifier: GPL-2.0-or-later
/* The one reader of tables, for traces and logs alike: finding the header, and reading the cells under it. */

#include <math.h>
#include <uapi/kwatt_image.h>

#include "progress.h"
#include "trace/adopt.h"
#include "trace/history.h"

constexpr int MAX_TITLE_ROWS = 100;
constexpr int CHUNK_ROWS = 512;
constexpr size_t FEWEST_ALIKE = 8;
/* The window column is cut out like a label, but only ever compared. */
#define TEXT_WINDOW	NR_LABELS
#define NR_TEXTS	(NR_LABELS + 1)

/* The first cell of some kind, for a message. */
struct sighting {
	size_t line;		/* 0 if there is none */
	char text[128];
};

struct field {
	int text;		/* a label, TEXT_WINDOW, or -1 */
	struct column *column;	/* NULL for a text, or a field that is passed over */
	struct heading meaning;	/* what it will be taken for */
	bool is_time;
	bool has_dates;
	size_t count[NUMBER_KINDS];
	struct sighting first[NUMBER_KINDS];
};

struct reader {
	struct trace *trace;
	struct csv *csv;
	size_t first_row;
	char separator;
	char *header;
	char *joined_header;
	GHashTable *names;
	struct field *fields;
	size_t nr_fields;
	size_t nr_named;	/* up to the last field with a name */
	bool has_text[NR_TEXTS];
	char *previous[NR_TEXTS];
	struct sighting ragged;
	size_t nr_strays, first_stray_line;
	bool rows_start_with_digit;
	struct column *words;	/* in a log */
};

struct shape {
	size_t cells, extent, filled, numbers;
	size_t figures;		/* cells that start with a digit, as dates and numbers with units do too */
};

static struct shape shape_of(struct text record, char separator)
{
	struct shape shape = {};

	while (csv_has_cell(record)) {
		double value;
		struct text cell = csv_cut_cell(&record, separator);
		bool is_figure = cell.start < cell.end && g_ascii_isdigit(*cell.start);
		enum number_kind kind = csv_cut_number(&cell, '\n', &value);

		shape.figures += is_figure;
		shape.cells++;
		shape.numbers += kind < NUMBER_MISSING;
		if (kind != NUMBER_MISSING) {
			shape.filled++;
			shape.extent = shape.cells;
		}
	}
	return shape;
}

static bool is_comment(struct text record)
{
	return *record.start == '#';
}

/* Columns with no other separator are lined up with blanks. */
static char separator_of(struct text names, struct text values)
{
	char separator = csv_guess_separator(names);

	return shape_of(names, separator).cells > 1 || shape_of(values, csv_guess_separator(values)).cells > 1 || shape_of(values, ' ').extent < 2 ? separator : ' ';
}

/* The first row of names that has numbers under it, even if it starts with '#'. Whatever is above is a title. -1 if there is none. */
static int find_header(struct reader *r, const struct csv_record *records, size_t count, bool by_figures, struct text *header)
{
	for (size_t i = 0, next = 1; i < MIN(count, MAX_TITLE_ROWS); next = ++i + 1) {
		while (next < count && is_comment(records[next].text))
			next++;
		*header = (struct text){ records[i].text.start + is_comment(records[i].text), records[i].text.end };
		r->separator = separator_of(*header, records[next < count ? next : i].text);
		struct shape names = shape_of(*header, r->separator), values = next < count ? shape_of(records[next].text, r->separator) : (struct shape){};
		double seconds;

		if (csv_parse_time(csv_cut_cell(&(struct text){ header->start, header->end }, r->separator), &seconds))
			continue;
		if ((by_figures ? !names.figures && values.figures : !names.numbers && values.numbers) && 2 * names.filled > values.extent && (names.cells > 1 || values.cells == 1) &&
		    (names.extent == values.extent || !(is_comment(records[i].text) || r->separator == ' ')))
			return i;
	}
	return -1;
}

/* A row of units under the names becomes the header, as "name (unit)", and the names alone a title. */
static void join_units(struct reader *r, struct csv_record *records, size_t count)
{
	for (size_t i = 1; i < MIN(count, MAX_TITLE_ROWS) && !r->joined_header; i++) {
		struct text names = records[i - 1].text, units = records[i].text;
		char separator = csv_guess_separator(names);
		struct shape shape = shape_of(names, separator);
		bool are_units = !shape.figures && shape.filled == shape.cells && shape.cells > 1 && shape.cells == shape_of(units, separator).cells;
		g_autoptr(GString) joined = g_string_new(nullptr);

		while (are_units && csv_has_cell(names)) {
			g_autofree char *name = csv_cell_string(csv_cut_cell(&names, separator)), *unit = csv_cell_string(csv_cut_cell(&units, separator));
			g_autofree char *both = heading_with_unit(name, unit);

			are_units = both;
			g_string_append_printf(joined, "\"%s\"%c", both ?: "", separator);
		}
		r->joined_header = are_units ? g_strndup(joined->str, joined->len - 1) : nullptr;
		records[i].text = are_units ? text_of(r->joined_header) : records[i].text;
	}
}

static void assign_field(struct reader *r, struct field *field, const char *name)
{
	field->meaning = adopt_heading(r->trace, name);
	field->is_time = !strcmp(field->meaning.name, "time_s");
	field->text = trace_find_label(field->meaning.name);
	if (field->text < 0) {
		field->column = trace_add_column(r->trace, name);
		return;
	}
	/* Of two columns for one label, the user's choice wins, and then the one with our name. */
	if (r->has_text[field->text] && heading_parse(name).name[0])
		field->text = -1;
	else
		r->has_text[field->text] = true;
	if (field->text >= 0 && field->text < NR_LABELS && !r->trace->labels[field->text].of_row)
		r->trace->labels[field->text].of_row = g_new0(guint32, r->trace->nr_rows + 1);
}

/* There are @cells columns. In a header that was @given, a name that comes again passes its column over. */
static bool read_header(struct reader *r, struct text rest, size_t cells, bool given, size_t line, GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	char separator = given ? separator_of(rest, rest) : r->separator;

	if (cells > TRACE_MAX_COLUMNS)
		return fail_at(error, r->csv->path, line, "more than %d columns", TRACE_MAX_COLUMNS);
	r->fields = g_new0(struct field, cells);
	for (; r->nr_fields < cells; r->nr_fields++) {
		g_autofree char *spelling = csv_cell_string(csv_cut_cell(&rest, separator));
		g_autofree char *name = history_free_name(spelling);
		bool is_new = name[0] && g_hash_table_add(r->names, g_strdup(name));

		r->fields[r->nr_fields].text = -1;
		if (name[0] && !is_new && !given && !r->trace->reading.is_log)
			return fail_at(error, r->csv->path, line, "two columns are named '%s'", name);
		if (is_new) {
			assign_field(r, &r->fields[r->nr_fields], name);
			g_ptr_array_add(names, g_steal_pointer(&name));
			r->nr_named = r->nr_fields + 1;
		}
	}
	r->words = r->trace->reading.is_log ? trace_add_column(r->trace, TRACE_WORDS_COLUMN) : nullptr;
	g_free(r->trace->headers);
	r->trace->headers = trace_list_names(names, false);
	return true;
}

/* Sets *@skipped to the records before the first row. With no header and no fields, a time and one number are a meter's. */
static bool start_table(struct reader *r, struct csv_record *records, size_t count, size_t *skipped, GError **error)
{
	const struct read_options *reading = &r->trace->reading;
	const char *fields = reading->fields;
	struct text header;

	join_units(r, records, count);
	int at = find_header(r, records, count, false, &header);
	at = at < 0 ? find_header(r, records, count, true, &header) : at;
	for (*skipped = at + 1; *skipped + 1 < count && is_comment(records[*skipped].text);)
		++*skipped;
	struct text first = records[*skipped].text;
	if (at < 0)
		r->separator = separator_of(first, first);
	struct shape shape = shape_of(first, r->separator);
	size_t line = records[at < 0 ? *skipped : (size_t)at].line, nr_given = fields ? shape_of(text_of(fields), separator_of(text_of(fields), text_of(fields))).cells : 0;

	r->rows_start_with_digit = g_ascii_isdigit(*csv_cut_cell(&(struct text){ first.start, first.end }, r->separator).start);
	r->header = at < 0 ? g_strdup("") : g_strndup(records[at].text.start, records[at].text.end - records[at].text.start);
	if (at >= 0 && (!fields || (reading->keeps_header && g_regex_match_simple("time|date|epoch|elapsed|\\bt\\b", r->header, G_REGEX_CASELESS | G_REGEX_RAW, 0))))
		return read_header(r, header, shape_of(header, r->separator).cells, false, line, error);
	if (shape.cells > TRACE_MAX_COLUMNS || (!shape.numbers && !shape.figures && !fields))
		return shape.cells > TRACE_MAX_COLUMNS ? read_header(r, first, shape.cells, false, line, error) :
		       fail(error, "%s: no rows of numbers under a header", r->csv->path);
	if (!fields && !(shape.extent == 2 && reading->is_log))
		return fail_at(error, r->csv->path, line, "no header names these %zu columns: give it, as in --fields time,volts,watts", shape.extent);
	if (nr_given > shape.cells)
		return fail_at(error, r->csv->path, records[*skipped].line, "--fields names %zu columns, and this row has %zu", nr_given, shape.cells);
	return read_header(r, text_of(fields ?: "time,watts"), shape.cells, true, line, error);
}

static void note_sighting(struct sighting *first, size_t line, struct text text)
{
	g_autofree char *start = csv_cell_string((struct text){ text.start, MIN(text.end, text.start + 40) });

#pragma omp critical(sighting)
	if (!first->line || line < first->line) {
		first->line = line;
		g_strlcpy(first->text, start, sizeof(first->text));
	}
}

/* A date, or a number with its unit, such as "450 mW". That is restated in the header's unit, or else in ours. */
static enum number_kind parse_spelt(struct field *field, struct text cell, double *value)
{
	const char *unit = cell.end;

	if (field->is_time && csv_parse_time(cell, value)) {
#pragma omp atomic write
		field->has_dates = true;
		*value /= heading_scale_to(field->column->name, "time_s") ?: 1;
		return NUMBER_PLAIN;
	}
	while (unit > cell.start && !g_ascii_isdigit(unit[-1]))
		unit--;
	if (unit == cell.start || unit == cell.end || heading_scale_to("", field->meaning.name))
		return NUMBER_TEXT;
	g_autofree char *spelling = g_strdup_printf("x %.*s", (int)MIN(cell.end - unit, 16), unit), *name = trace_column_name(spelling);
	double scale = heading_scale_to(name, field->meaning.name);
	enum number_kind kind = scale ? csv_cut_number(&(struct text){ cell.start, unit }, '\n', value) : NUMBER_TEXT;
	*value *= scale / (heading_scale_to(field->column->name, field->meaning.name) ?: 1);
	return kind;
}

/* @counts is this chunk's own, for each field and kind. */
static void parse_record(struct reader *r, const struct csv_record *record, size_t row,
			 struct text *texts, guint16 (*counts)[NUMBER_KINDS])
{
	struct text rest = record->text;
	bool ragged = false;
	guint32 hash = 0;

	for (size_t i = 0; i < r->nr_fields; i++) {
		struct field *field = &r->fields[i];
		struct text before = rest;
		enum number_kind kind;

		ragged |= !csv_has_cell(rest) && i < r->nr_named;
		if (!field->column) {
			struct text cell = csv_cut_cell(&rest, r->separator);

			if (field->text >= 0)
				texts[field->text] = cell;
			continue;
		}
		kind = csv_cut_number(&rest, r->separator, &field->column->values[row]);
		if (kind == NUMBER_TEXT)
			kind = parse_spelt(field, csv_cut_cell(&(struct text){ before.start, before.end }, r->separator), &field->column->values[row]);
		for (const char *p = before.start; r->words && kind == NUMBER_TEXT && p < MIN(rest.start, rest.end); p++)
			hash = 33 * hash + *p;
		if (!counts[i][kind]++)
			note_sighting(&field->first[kind], record->line,
				      csv_cut_cell(&before, r->separator));
	}
	if (r->words)
		r->words->values[row] = hash;
	if (ragged || shape_of(rest, r->separator).filled)
		note_sighting(&r->ragged, record->line, record->text);
}

static guint32 intern(struct labels *labels, struct text cell, bool keep_case)
{
	g_autofree char *spelling = csv_cell_string(cell);
	g_autofree char *name = keep_case ? nullptr : trace_label_name(spelling);

	return trace_intern(labels, name ?: spelling);
}

/* Whether the cell is the same as in the row before, which may be in an earlier block. */
static bool repeats(char **previous, struct text cell)
{
	if (*previous && text_equal(cell, text_of(*previous)))
		return true;
	g_free(*previous);
	*previous = g_strndup(cell.start, cell.end - cell.start);
	return false;
}

static void label_row(struct reader *r, size_t row, const struct text *texts)
{
	struct trace *trace = r->trace;
	bool same_window = r->has_text[TEXT_WINDOW] &&
			   repeats(&r->previous[TEXT_WINDOW], texts[TEXT_WINDOW]);

	for (int label = 0; label < NR_LABELS; label++) {
		guint32 *of_row = trace->labels[label].of_row;

		if (!r->has_text[label]) {
			if (of_row)
				of_row[row] = 0;
		} else if (repeats(&r->previous[label], texts[label])) {
			of_row[row] = of_row[row - 1];
		} else {
			of_row[row] = intern(&trace->labels[label], texts[label], label == LABEL_HARDWARE);
			same_window &= label >= LABEL_COMPONENT;
		}
	}
	if (!same_window)
		trace->window_start[trace->nr_windows++] = row;
}

/* Tools print remarks between their rows, and sum them up at the end. A full disk cuts the last row short. */
static bool is_stray(const struct reader *r, struct text record, bool is_last)
{
	struct text first = csv_cut_cell(&(struct text){ record.start, record.end }, r->separator);
	bool is_odd = first.start < first.end && r->rows_start_with_digit && !g_ascii_isdigit(*first.start);
	double value;

	if (!is_odd && !is_last)
		return false;
	g_autofree char *word = csv_cell_string(first);
	return shape_of(record, r->separator).cells < r->nr_named ||
	       g_regex_match_simple("^((grand )?totals?|average|(geo)?mean|stddev|minimum|maximum):?$", word, G_REGEX_CASELESS, 0) ||
	       (is_odd && r->fields[0].is_time && csv_cut_number(&first, '\n', &value) == NUMBER_TEXT);
}

/* With no newline after it, a last cell that is shorter than all of those above has lost digits. */
static bool is_cut_short(const struct reader *r, const struct csv_record *records, size_t count)
{
	size_t least = G_MAXSIZE, length = 0;

	for (size_t i = count - MIN(count, CHUNK_ROWS); !r->csv->ends_in_newline && count > FEWEST_ALIKE && i < count; i++) {
		const char *separator = memrchr(records[i].text.start, r->separator, records[i].text.end - records[i].text.start);

		length = records[i].text.end - (separator ?: records[i].text.start);
		least = i + 1 < count ? MIN(least, length) : least;
	}
	return length && length < least && r->fields[r->nr_fields - 1].column;
}

static bool read_records(struct reader *r, struct csv_record *records, size_t count, GError **error)
{
	struct text header = text_of(r->header);
	struct trace *trace = r->trace;
	g_autofree struct text *texts = g_new(struct text, count * NR_TEXTS + 1);
	size_t kept = 0;
	bool at_end = csv_at_end(r->csv), cut_short = at_end && is_cut_short(r, records, count);

	/* Files that were joined with cat repeat their header. */
	for (size_t i = 0; i < count; i++) {
		if (is_comment(records[i].text) || text_equal(records[i].text, header))
			continue;
		if (!is_stray(r, records[i].text, at_end && i + 1 == count) && !(cut_short && i + 1 == count))
			records[kept++] = records[i];
		else if (!r->nr_strays++)
			r->first_stray_line = records[i].line;
	}
	if (trace->nr_rows + kept > CSV_MAX_ROWS)
		return fail(error, "%s: more than %d rows", r->csv->path, CSV_MAX_ROWS);
	trace_reserve(trace, trace->nr_rows + kept, trace->files->len > 1);

#pragma omp parallel for schedule(dynamic) if (kept > CHUNK_ROWS)
	for (size_t start = 0; start < kept; start += CHUNK_ROWS) {
		guint16 (*counts)[NUMBER_KINDS] = g_malloc0_n(r->nr_fields, sizeof(*counts));

		for (size_t i = start; i < MIN(start + CHUNK_ROWS, kept); i++)
			parse_record(r, &records[i], trace->nr_rows + i, &texts[i * NR_TEXTS], counts);
#pragma omp critical(counts)
		for (size_t i = 0; i < r->nr_fields * NUMBER_KINDS; i++)
			r->fields[i / NUMBER_KINDS].count[i % NUMBER_KINDS] +=
				counts[i / NUMBER_KINDS][i % NUMBER_KINDS];
		g_free(counts);
	}
	if (r->ragged.line)
		return fail_at(error, r->csv->path, r->ragged.line, "this row does not have the header's %zu cells: %s", r->nr_named, r->ragged.text);

	for (size_t i = 0; i < kept; i++, trace->nr_rows++) {
		trace->line[trace->nr_rows] = records[i].line;
		label_row(r, trace->nr_rows, &texts[i * NR_TEXTS]);
	}
	return true;
}

static bool fail_cell(const struct reader *r, const struct field *field, enum number_kind kind,
		      const char *cause, GError **error)
{
	return fail_at(error, r->csv->path, field->first[kind].line, "%s is '%s', %s", field->column->name, field->first[kind].text, cause);
}

static void note_impossible(const struct reader *r, const char *name, size_t count, size_t line, const char *example)
{
	if (count)
		add_note(r->trace->notes, "%s:%zu: left out %zu impossible value%s of %s, such as %s", r->csv->path, line, count, count > 1 ? "s" : "", name, example);
}

/* A column that is mostly text is a comment, and a rare word in place of a reading is the meter's complaint. Other text is a mistake. */
static bool check_text(struct reader *r, struct field *field, GError **error)
{
	const struct sighting *text = &field->first[NUMBER_TEXT];
	const char *name = field->column->name;
	size_t numbers = 0, texts = field->count[NUMBER_TEXT];
	bool is_watts = g_str_has_prefix(field->meaning.name, "watts"), is_needed = is_watts || strstr(name, "share") || !strcmp(name, "freq_khz") || !strcmp(name, "time_s");

	for (int kind = 0; kind < NUMBER_MISSING; kind++)
		numbers += field->count[kind];
	note_impossible(r, name, field->count[NUMBER_INFINITE], field->first[NUMBER_INFINITE].line, field->first[NUMBER_INFINITE].text);
	if (field->has_dates)
		g_hash_table_add(r->trace->hidden, g_strdup(name));
	if (!texts)
		return true;
	bool is_grouped = g_regex_match_simple("^[-+$]?\\d{1,3}([,.' \\xa0]\\d{3})+([.,]\\d+)?$|^[\\d.,]+ ?%$", text->text, 0, 0);
	if (field->is_time && (is_needed || (numbers && strcmp(name, "date"))))
		return fail_cell(r, field, NUMBER_TEXT, "which is neither seconds nor a date like 2024-05-31 14:00:00", error);
	if (!field->is_time && (is_watts ? texts > 1 + numbers / 100 || !numbers || g_regex_match_simple("\\p{Nd}", text->text, 0, 0) : is_needed || is_grouped || numbers > texts))
		return fail_cell(r, field, NUMBER_TEXT, "which is not a plain number (no thousands separators, and no unit that kwatt does not know)", error);
	if (field->is_time || numbers || g_regex_match_simple("^[\\d.,]+ ?[^\\d.,]{1,4}$", text->text, 0, 0))
		add_note(r->trace->notes, "%s:%zu: left out %s%s, as '%s' is %s", r->csv->path, text->line, is_watts ? "a reading of " : "", name, text->text,
			   field->is_time ? "not a date like 2024-05-31 14:00:00, or could have its day or its month first" : "not a plain number");
	for (size_t row = r->first_row; !is_watts && row < r->trace->nr_rows; row++)
		field->column->values[row] = NAN;
	return true;
}

static bool check_fields(struct reader *r, GError **error)
{
	const struct field *point = nullptr, *comma = nullptr, *ambiguous = nullptr;

	for (struct field *field = r->fields; field < r->fields + r->nr_fields; field++) {
		if (field->column && !check_text(r, field, error))
			return false;
		point = point ?: field->count[NUMBER_POINT] ? field : nullptr;
		comma = comma ?: field->count[NUMBER_COMMA] ? field : nullptr;
		ambiguous = ambiguous ?: field->count[NUMBER_AMBIGUOUS] ? field : nullptr;
	}
	if (ambiguous && !comma)
		return fail_cell(r, ambiguous, NUMBER_AMBIGUOUS,
				 "where the comma could mark thousands or decimals: use a decimal point and no separators",
				 error);
	if (point && comma)
		return fail_cell(r, comma, NUMBER_COMMA,
				 "with a decimal comma, but other cells have a point", error);
	return true;
}

/* Adds a column of dates to one of times of day, or else counts the days by the midnights that those pass. */
static void join_dates(struct reader *r)
{
	double *days = nullptr, *clock = nullptr, added_s = 0;

	for (const struct field *field = r->fields; field < r->fields + r->nr_fields; field++) {
		double *values = field->has_dates ? field->column->values : nullptr;

		days = values && !strcmp(field->column->name, "date") && values[r->first_row] > DATED_S ? values : days;
		clock = clock ?: values && values[r->first_row] < 86400 ? values : nullptr;
	}
	for (size_t row = r->first_row; clock && row < r->trace->nr_rows; row++) {
		added_s += !days && row > r->first_row && clock[row] + added_s < clock[row - 1] - 80000 ? 86400 : 0;
		clock[row] += days ? days[row] : added_s;
		if (days)
			days[row] = clock[row];
	}
}

/* Readings that no machine can give. If those are the most, the column is not what it seems. */
static bool drop_impossible(struct reader *r, const char *name, double most, GError **error)
{
	struct column *column = trace_column(r->trace, name);
	struct sighting first = {};
	size_t count = 0;

	for (size_t row = r->first_row; column && row < r->trace->nr_rows; row++) {
		if (!(column->values[row] < 0 || column->values[row] > most))
			continue;
		if (!count++)
			g_snprintf(first.text, sizeof(first.text), "%g", column->values[row]);
		first.line = first.line ?: r->trace->line[row];
		column->values[row] = NAN;
	}
	note_impossible(r, name, count, first.line, first.text);
	return 2 * count <= r->trace->nr_rows - r->first_row ||
	       fail_at(error, r->csv->path, first.line, "%s is %s, and most rows are not from 0 to %g: is it in another unit?", name, first.text, most);
}

static bool finish_file(struct reader *r, GError **error)
{
	if (r->trace->nr_rows == r->first_row)
		return fail(error, "%s: no rows of data", r->csv->path);
	if (r->nr_strays)
		add_note(r->trace->notes, "%s:%zu: skipped %zu line%s that %s no whole row", r->csv->path, r->first_stray_line, r->nr_strays,
			 r->nr_strays > 1 ? "s" : "", r->nr_strays > 1 ? "are" : "is");
	if (!check_fields(r, error))
		return false;
	join_dates(r);
	return adopt_columns(r->trace, r->names, error) && drop_impossible(r, "watts", KWATT_MAX_UW / 2e6, error) &&
	       drop_impossible(r, "freq_khz", KWATT_MAX_KHZ, error);
}

static bool read_file(struct reader *r, GError **error)
{
	while (!csv_at_end(r->csv)) {
		struct csv_record *records;
		size_t skipped = 0, count;

		if (!csv_next_block(r->csv, error))
			return false;
		progress("reading rows", r->trace->nr_rows, 0);
		count = r->csv->records->len;
		if (!count)
			continue;
		records = (struct csv_record *)r->csv->records->data;
		if (!r->header && !start_table(r, records, count, &skipped, error))
			return false;
		if (!read_records(r, records + skipped, count - skipped, error))
			return false;
	}
	return finish_file(r, error);
}

static void drop_empty_columns(struct trace *trace)
{
	for (guint i = trace->columns->len; i--;) {
		const struct column *column = trace->columns->pdata[i];
		size_t row = 0;

		while (row < trace->nr_rows && isnan(column->values[row]))
			row++;
		if (row == trace->nr_rows && g_hash_table_remove(trace->by_name, column->name))
			g_ptr_array_remove_index(trace->columns, i);
	}
}

bool trace_append_file(struct trace *trace, struct csv *csv, GError **error)
{
	g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
	struct reader r = { .trace = trace, .csv = csv, .first_row = trace->nr_rows, .names = names };

	g_array_append_vals(trace->files, &(struct trace_file){ g_strdup(csv->path), trace->nr_rows }, 1);
	bool ok = read_file(&r, error);
	if (ok)
		drop_empty_columns(trace);
	for (int i = 0; i < NR_TEXTS; i++)
		g_free(r.previous[i]);
	g_free(r.header);
	g_free(r.joined_header);
	g_free(r.fields);
	return ok;
}
