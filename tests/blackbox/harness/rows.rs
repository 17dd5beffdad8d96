//! Fills a store by SQL, for tests and benchmarks that need more runs than could be started.

use super::Host;

/// What `tallies` must add up to.
const COUNTED: &str = "SELECT tenant, started_at / 3600000000 AS hour, status, workflow, program,
    CASE WHEN waiting_for LIKE '%},{%' THEN '*' ELSE COALESCE(substr(waiting_for, 11, 4), '') END AS waits,
    0 AS writer, COUNT(*) AS runs FROM runs GROUP BY 1, 2, 3, 4, 5, 6";

impl Host {
    #[track_caller]
    pub fn assert_tallies_are_exact(&self) {
        let wrong = self.sql(&format!(
            "SELECT tenant, hour, status, workflow, program, waits, SUM(runs) FROM ({COUNTED} UNION ALL
                 SELECT tenant, hour, status, workflow, program, waits, writer, -runs FROM tallies) AS both_ways
             GROUP BY 1, 2, 3, 4, 5, 6 HAVING SUM(runs) <> 0"
        ));
        assert!(wrong.is_empty(), "runs that the tallies lack: {wrong:?}");
    }

    /// Stores `count` copies of a run. `changes` are columns and their values, in SQL, where `n` is the
    /// copy's number from 1 and a column's name is the original's value. They must include `run`.
    pub fn copy_run(&self, id: &str, count: usize, changes: &[(&str, String)]) {
        let columns = self.sql(match self.postgres_url() {
            Some(_) => {
                "SELECT column_name::text FROM information_schema.columns WHERE table_name = 'runs'"
            }
            None => "SELECT name FROM pragma_table_info('runs')",
        });
        let columns = columns.concat();
        let value = |column: &String| {
            let change = changes.iter().find(|(name, _)| name == column);
            change.map_or(column, |(_, value)| value).clone()
        };
        self.sql(&format!(
            "WITH RECURSIVE numbers (n) AS (SELECT CAST(1 AS BIGINT) UNION ALL SELECT n + 1 FROM numbers WHERE n < {count})
             INSERT INTO runs ({}) SELECT {} FROM (SELECT * FROM runs WHERE run = '{id}' LIMIT 1) AS original CROSS JOIN numbers;
             DELETE FROM tallies; INSERT INTO tallies {COUNTED}",
            columns.join(", "),
            columns.iter().map(value).collect::<Vec<_>>().join(", ")
        ));
    }
}
