use std::time::UNIX_EPOCH;

pub fn now_micros() -> i64 {
    UNIX_EPOCH.elapsed().unwrap().as_micros() as i64
}

/// Microseconds, in order.
pub struct Samples(pub Vec<i64>);

impl Samples {
    pub fn new(samples: impl Iterator<Item = i64>) -> Self {
        let mut samples: Vec<_> = samples.collect();
        samples.sort_unstable();
        Self(samples)
    }

    pub fn millis(&self, percentile: usize) -> f64 {
        self.0[(self.0.len() - 1) * percentile / 100] as f64 / 1e3
    }
}

pub fn row(measure: &str, figure: f64, most: f64, unit: &str, detail: &str) {
    let verdict = if figure <= most { "" } else { ", **missed**" };
    println!("| {measure} | {figure:.2} {unit} | ≤ {most:.2} {unit}{verdict} | {detail} |");
}
