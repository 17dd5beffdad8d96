// Waits with a SQLite transaction and a cursor open, on a file in the scratch folder.
// Copy sqlite3.c and sqlite3.h into this folder to build it.
//
// It takes {"pause": "1d"} and pauses 8 times: after each of three inserts, before a
// rollback, at each of three rows of a cursor, and inside SQLite's virtual machine.
// It gives {"rows": 3, "sum": 60, "reopened": 3, "integrity": "ok"}.

#include <stdio.h>
#include <stdlib.h>

#include "hibernal.h"
#include "sqlite3.h"

static const char *length;
static sqlite3 *database;

static void must(bool ok) {
    if (ok) return;
    fprintf(stderr, "%s; %s\n", sqlite3_errmsg(database), hibernal_last_error().message);
    abort();
}

static void wait(void) { must(hibernal_wait(hibernal_pause(length), NULL)); }

static void execute(const char *sql) { must(sqlite3_exec(database, sql, NULL, NULL, NULL) == SQLITE_OK); }

static sqlite3_stmt *prepare(const char *sql) {
    sqlite3_stmt *statement;
    must(sqlite3_prepare_v2(database, sql, -1, &statement, NULL) == SQLITE_OK);
    return statement;
}

static char *single_value(const char *sql) {
    sqlite3_stmt *statement = prepare(sql);
    must(sqlite3_step(statement) == SQLITE_ROW);
    char *value = hibernal_format("%s", sqlite3_column_text(statement, 0));
    sqlite3_finalize(statement);
    return value;
}

static void sql_wait(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    wait();
    sqlite3_result_value(context, arguments[0]);
}

char *hibernal_step(const char *input) {
    length = hibernal_json_string(input, "pause");
    must(sqlite3_open("orders.db", &database) == SQLITE_OK);
    // A small cache spills the open transaction into the file and its journal.
    execute("PRAGMA cache_size = 2; CREATE TABLE orders (amount, filler); BEGIN");
    for (int amount = 10; amount <= 30; amount += 10) {
        execute(hibernal_format("INSERT INTO orders VALUES (%d, randomblob(20000))", amount));
        wait();
    }
    execute("COMMIT; BEGIN; UPDATE orders SET amount = 0, filler = randomblob(20000)");
    wait();
    execute("ROLLBACK; BEGIN");

    int rows = 0, sum = 0;
    sqlite3_stmt *cursor = prepare("SELECT amount FROM orders");
    for (; sqlite3_step(cursor) == SQLITE_ROW; rows++) {
        wait();
        sum += sqlite3_column_int(cursor, 0);
    }
    must(sqlite3_finalize(cursor) == SQLITE_OK);
    execute("COMMIT");

    must(sqlite3_close(database) == SQLITE_OK && sqlite3_open("orders.db", &database) == SQLITE_OK);
    sqlite3_create_function(database, "wait", 1, SQLITE_UTF8, NULL, sql_wait, NULL, NULL);
    char *reopened = single_value("SELECT wait(count(*)) FROM orders");
    return hibernal_format("{\"rows\":%d,\"sum\":%d,\"reopened\":%s,\"integrity\":\"%s\"}", rows, sum,
                           reopened, single_value("PRAGMA integrity_check"));
}
