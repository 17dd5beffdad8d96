//! Fills a store by SQL, for tests and benchmarks that need more runs than could be started.

use super::Host;

impl Host {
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
             INSERT INTO runs ({}) SELECT {} FROM (SELECT * FROM runs WHERE run = '{id}' LIMIT 1) AS original CROSS JOIN numbers",
            columns.join(", "),
            columns.iter().map(value).collect::<Vec<_>>().join(", ")
        ));
    }
}
