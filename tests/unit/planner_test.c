#include "master/plan/planner.h"
#include "tests/unit/command_line.h"
#include "tests/unit/job_model.h"

#define TABLES(...) ((const char *const[]){__VA_ARGS__, NULL})
#define AB TABLES("x,id / p,1 / s,3 / t, / u,1", "id,y / 1,q / 2,r / ,n / 1,w")
#define MONTHS TABLES("id,n / 1,a / 2,b", "id,n / 2,c / 3,d", "id,n / 3,e / 4,f / 1,g")
#define SHOP                                                                                                 \
    "id,customer,product / 1,7,5 / 2,8,5 / 3,7,6", "id,name,year / 7,Ann,2020", "id,name,year / 5,pen,2021"

static master_options options;
static table sources[4], *tables[4];
static const char *rows[4];
static job plan;
static plan_notes notes;
static failure why;

static void add_name(table *source, span name, span raw)
{
    uint32_t count = source->columns;
    APPEND(source->names, source->columns) = bytes_copy(name);
    if (source->has_names)
        APPEND(source->raw_names, count) = bytes_copy(raw);
}

static void open_table(size_t index, const char *text)
{
    table *source = tables[index] = &sources[index];
    for (uint32_t i = 0; i < source->columns; i++) {
        bytes_free(&source->names[i]);
        if (source->raw_names)
            bytes_free(&source->raw_names[i]);
    }
    free(source->names);
    free(source->raw_names);
    *source = (table){
        .name = options.job.paths[index],
        .format = options.job.tagged ? (dialect){.separator = '\t', .quote = '"'}
                                     : (dialect){.separator = ',', .quote = '"', .quoting = QUOTING_RFC},
        .has_names = !options.job.tagged && !options.job.inputs[index].no_header,
    };
    span fields[MODEL_FIELDS];
    rows[index] = text;
    for (uint32_t i = 0, count = *text ? model_next_row(&source->format, &text, fields) : 0; i < count; i++) {
        char name[64];
        snprintf(name, sizeof name, "column%u", i + 1);
        add_name(source,
                 source->has_names ? field_read(&source->format, fields[i], (uint8_t *)name).value
                                   : span_of(name),
                 fields[i]);
    }
    if (source->has_names)
        rows[index] = text;
}

static bool compile_again(void)
{
    job_free(&plan);
    plan_notes_free(&notes);
    why = (failure){0};
    if (!planner_compile(&options.job, tables, &plan, &notes, &why))
        return false;
    for (size_t j = 0; j < plan.join_count; j++) {
        plan.joins[j].build = SIDE_RIGHT;
        plan.joins[j].partitions = 4;
    }
    plan.row_limit_bytes = plan.frame_bytes = plan.window_bytes = MIB;
    assert_true(job_is_sound(&plan));
    return true;
}

static bool compile(const char *arguments, const char *const *texts)
{
    bytes line = bytes_copy(span_of(arguments));
    for (size_t i = 0; texts[i]; i++)
        bytes_printf(&line, " %c.csv", "abcd"[i]);
    master_options_free(&options);
    assert_true(parse_master(text_of(&line), &options, &why));
    bytes_free(&line);
    for (size_t i = 0; texts[i]; i++)
        open_table(i, texts[i]);
    return compile_again();
}

static void joins(const char *arguments, const char *const *texts, const char *expected)
{
    compile(arguments, texts);
    assert_string_equal(why.text, "");
    bytes output = model_run(&plan, rows);
    assert_string_equal(text_of(&output), expected);
    bytes_free(&output);
}

static void refuses(const char *arguments, const char *const *texts, exit_status status, const char *words)
{
    assert_false(compile(arguments, texts));
    assert_failure(&why, status, words);
}

static void every_kind_of_join(void **state)
{
    (void)state;
    joins("--on id", AB, "x,id,y / p,1,q / p,1,w / u,1,q / u,1,w");
    joins("--on id --how left", AB, "x,id,y / p,1,q / p,1,w / u,1,q / u,1,w / s,3, / t,,");
    joins("--on id --how right", AB, "x,id,y / p,1,q / p,1,w / u,1,q / u,1,w / ,2,r / ,,n");
    joins("--on id --how semi", AB, "x,id / p,1 / u,1");
    joins("--on id --how anti", AB, "x,id / s,3 / t,");
    joins("--how cross --order key", TABLES("id / 1 / 2", "id,y / 3,q"), "id,id_2,y / 1,3,q / 2,3,q");
    joins("--on j=n,k=m --how full --fill 'n,a'", TABLES("j,x,k / 1,p,2 / 4,s,", "m,y,n / 2,q,1 / 1,r,2"),
          "j,x,k,y / 1,p,2,q / 4,s,,\"n,a\" / 2,\"n,a\",1,r");
}

static void chains(void **state)
{
    (void)state;
    joins("--on id --how full --order key", MONTHS, "id,n,n_2,n_3 / 1,a,,g / 2,b,c, / 3,,d,e / 4,,,f");
    joins("--on id --how anti --how inner --order input", MONTHS, "id,n,n_3 / 1,a,g");
    joins("--on id --on 2.id --how left --fill - --order input", MONTHS, "id,n,n_2,n_3 / 1,a,-,- / 2,b,c,-");
    joins("--on id --on k --how left --fill 0", TABLES("id / 1 / 2", "id,k / 2,0", "k,z / 0,zero"),
          "id,k,z / 2,0,zero / 1,0,0");
    joins("--on customer=id --on product=id --on 3.year --select id,tax,2.id",
          TABLES(SHOP, "year,tax / 2020,5 / 2021,6"), "id,tax,id_2 / 1,6,7");
    joins("--on id --on id,k --how full --order input",
          TABLES("id / 1 / 2", "id,k / 2,a / 3,b", "k,id,z / b,3,p / a,1,q"),
          "id,k,z / 1,, / 2,a, / 3,b,p / 1,a,q");
    joins("--on id --how inner --how cross", TABLES("id / 1", "id / 1", "z / p / q"), "id,z / 1,p / 1,q");
}

static void orders(void **state)
{
    (void)state;
    const char *const *mixed = TABLES("id,x / 10,a / 9,b / ,c / 10,d", "id,y / 9,f / 10,g / 1,h / 10,i");
    joins("--on id --how full --order input", mixed,
          "id,x,y / 10,a,g / 10,a,i / 9,b,f / ,c, / 10,d,g / 10,d,i / 1,,h");
    joins("--on id --how full --order key", mixed,
          "id,x,y / ,c, / 1,,h / 10,a,g / 10,a,i / 10,d,g / 10,d,i / 9,b,f");
    joins("--on j,k --how left --order key", TABLES("j,k / a!,a / a,z / a,b", "j,k"),
          "j,k / a,b / a,z / a!,a");
}

static void tagged_lines_and_empty_tables(void **state)
{
    (void)state;
    const char *const *tagged = TABLES("s\t2 / \"p\t1", "1\tq / 3\tr");
    joins("--how full --fill '\"'", tagged, "\"p\tq / s\t\" / \"\tr");
    assert_true(plan.tables[0].format.tag == 'A' && plan.tables[1].format.tag == 'B');
    joins("--how anti", tagged, "s");
    assert_false(plan.output.format.quote_empty_row);
    joins("--no-header --on 2=1 --how right", TABLES("", "1,q"), ",1,q");
    joins("--no-header --on 1=3 --how left", TABLES("1,q", ""), "1,q");
    joins("--no-header --on 1 --select 2,5,2.7", TABLES("1,q", ""), "");
}

static void columns_are_named(void **state)
{
    (void)state;
    joins("--on id", TABLES("ID,\"x\" / 1,p", "Id ,\"x\",9\" / 1,q,r"), "ID,\"x\",x_2,\"9\"\"\" / 1,p,q,r");
    joins("--on id", TABLES("id,x,x_2", "id,x,x", "x,id"), "id,x,x_2,x_2_2,x_2_2_2,x_3");
    joins("--on 2020 --select 'y,#1,2.y'", TABLES("x,2020", "2020,y"), "y,x,y");
    joins("--on 1.5=2.k --out-delimiter ';' --out-crlf", TABLES("1.5,\"a,b\"", "k,c;d"), "1.5;a,b;\"c;d\"\r");
    joins("--on id=1 --for 2 --no-header", TABLES("id / 1", "1,q"), "id,column2 / 1,q");
    joins("--on id --select 2", TABLES("id,", "id"), "\"\"");
    refuses("--on prise", TABLES("key,price", "id"), STATUS_USAGE,
            "a.csv has no column 'prise'; did you mean 'price'? Its columns are 'key', 'price'");
    refuses("--on id", TABLES("id", "id,id"), STATUS_USAGE, "b.csv has several");
    refuses("--on 1", TABLES("x,1", "1,y"), STATUS_USAGE, "write '#2' for that column or '#1'");
    refuses("--on customer=id --on product=id --on year", TABLES(SHOP, "year"), STATUS_USAGE,
            "'2.year' or '3.year'");
    joins("--on x=id --select id", TABLES("x / 1", "id / 1"), "id / 1");
    refuses("--on id --how semi --select 2.y", AB, STATUS_USAGE, "adds no columns");
    refuses("--on id --out-quote none", TABLES("id,\"a,b\"", "id"), STATUS_INPUT, "column name 'a,b'");
    refuses("--on id --out-quote none --fill ,", AB, STATUS_INPUT, "--fill");
}

static void records_carry_only_what_is_needed(void **state)
{
    (void)state;
    assert_true(compile("--on id", TABLES("a,id,b", "c,d,id,e")));
    assert_true(plan.tables[0].slot_count == 1 && plan.tables[1].slot_count == 2);
    assert_true(compile("--on id --how semi --order input", AB));
    assert_true(plan.tables[0].slot_count == 2 && plan.tables[1].slot_count == 0);
    assert_true(compile("--on id --select n_3", MONTHS));
    assert_true(job_record_fields(&plan, 0, SIDE_LEFT) == 1 && job_record_fields(&plan, 1, SIDE_LEFT) == 1);
    assert_true(compile("--on id --how anti", TABLES("a,id,b", "id")));
    assert_int_equal(plan.joins[0].unmatched[SIDE_LEFT].fields[1].piece_count, 2);
    assert_true(compile("--on id --how left", TABLES("id", "c,id,e")));
    assert_int_equal(plan.joins[0].unmatched[SIDE_LEFT].fields[1].piece_count, 2);
}

static void widen(table *source, const char *repeated)
{
    while (source->columns < MAX_COLUMNS) {
        char name[16];
        snprintf(name, sizeof name, "c%u", source->columns);
        add_name(source, span_of(repeated ? repeated : name), span_of(repeated ? repeated : name));
    }
}

static void the_widest_tables(void **state)
{
    (void)state;
    assert_true(compile("--on id --how full", TABLES("id", "id")));
    widen(tables[0], NULL);
    widen(tables[1], NULL);
    assert_true(compile_again());
    assert_true(plan.output.format.columns == 2 * MAX_COLUMNS - 1 && plan.tables[0].slot_count == 2);
    open_table(1, "id");
    widen(tables[1], "same");
    assert_false(compile_again());
    assert_failure(&why, STATUS_INPUT, "16 MiB");
}

static void notes_name_keys_and_headers(void **state)
{
    (void)state;
    assert_true(compile("--on customer=id --on product=id --on 3.year --how full", TABLES(SHOP, "year")));
    const key_origin *origin = &notes.joins[2].origins[SIDE_LEFT];
    assert_true(origin->is_known && origin->table == 2 && origin->columns[0] == 2);
    assert_string_equal(text_of(&plan.tables[1].name), tables[1]->name);
    assert_string_equal(notes.joins[0].key_name, "customer=id");
    assert_string_equal(text_of(&notes.unmatched_headers[SIDE_RIGHT]), "id,name,year\n");

    assert_true(compile("--on id=2.id,2020,#2 --unmatched-right r", TABLES("id,x,2020", "id,y,2020")));
    assert_int_equal(plan.tables[1].slots[plan.joins[0].unmatched_field[SIDE_RIGHT] - 1].kind, SLOT_ROW);
    size_t count;
    span *names = planner_key_names(&options.job, 1, &count);
    assert_true(count == 2 && span_equal(names[0], span_of("id")) && span_equal(names[1], span_of("2020")));
    free(names);
}

static void spoils(uint32_t *number, uint32_t wrong)
{
    uint32_t right = *number;
    *number = wrong;
    assert_false(job_is_sound(&plan));
    *number = right;
    assert_true(job_is_sound(&plan));
}

static void a_job_out_of_range_is_not_sound(void **state)
{
    (void)state;
    assert_true(compile("--on id --how full --order key", MONTHS));
    piece *copy = &plan.joins[0].unmatched[SIDE_LEFT].fields[1].pieces[0];
    spoils(&copy->field, (uint32_t)job_record_fields(&plan, 0, SIDE_LEFT));
    spoils(&copy->field, NULL_FIELD);
    spoils(&copy->from, SIDE_RIGHT);
    spoils(&copy->from, 2);
    spoils(&copy->kind, PIECE_KEY_PART);
    spoils(&plan.tables[2].key_columns[0], 2);
    spoils(&plan.tables[1].slots[1].count, UINT32_MAX);
    spoils(&plan.tables[1].slots[1].column, 2);
    spoils(&plan.tables[0].format.columns, MAX_COLUMNS + 1);
    spoils(&plan.joins[0].unmatched_field[SIDE_LEFT], 1);
    spoils(&plan.joins[1].build, SIDE_LEFT);
    spoils(&plan.joins[1].partitions, 3);
    spoils(&plan.joins[1].partitions, 2 * MAX_PARTITIONS);
    spoils(&plan.row_limit_bytes, MAX_ROW_BYTES + 1);
    spoils(&plan.frame_bytes, 0);
    plan.joins[0].pair.field_count--;
    assert_false(job_is_sound(&plan));
    plan.joins[0].pair.field_count++;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_join),
        cmocka_unit_test(chains),
        cmocka_unit_test(orders),
        cmocka_unit_test(tagged_lines_and_empty_tables),
        cmocka_unit_test(columns_are_named),
        cmocka_unit_test(records_carry_only_what_is_needed),
        cmocka_unit_test(the_widest_tables),
        cmocka_unit_test(notes_name_keys_and_headers),
        cmocka_unit_test(a_job_out_of_range_is_not_sound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
