//! A histogram of durations that takes no lock, as `prometheus_client`'s own does.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use prometheus_client::encoding::{EncodeMetric, MetricEncoder, NoLabelSet};
use prometheus_client::metrics::{MetricType, TypedMetric};

/// The last stands for infinity.
const BOUNDS_MICROS: [u64; 14] = [
    100,
    300,
    1_000,
    3_000,
    10_000,
    30_000,
    100_000,
    300_000,
    1_000_000,
    3_000_000,
    10_000_000,
    30_000_000,
    300_000_000,
    u64::MAX,
];

#[derive(Debug, Default)]
pub struct Histogram {
    counts: [AtomicU64; BOUNDS_MICROS.len()],
    sum_micros: AtomicU64,
}

impl Histogram {
    pub fn observe(&self, length: Duration) {
        let micros = length.as_micros().try_into().unwrap_or(u64::MAX);
        self.counts[BOUNDS_MICROS.partition_point(|&bound| bound < micros)].fetch_add(1, Relaxed);
        self.sum_micros.fetch_add(micros, Relaxed);
    }
}

impl TypedMetric for Histogram {
    const TYPE: MetricType = MetricType::Histogram;
}

impl EncodeMetric for Histogram {
    fn encode(&self, mut encoder: MetricEncoder) -> std::fmt::Result {
        let seconds = |micros| match micros {
            u64::MAX => f64::INFINITY,
            _ => micros as f64 / 1e6,
        };
        let buckets: Vec<_> = (BOUNDS_MICROS.iter().zip(&self.counts))
            .map(|(&bound, count)| (seconds(bound), count.load(Relaxed)))
            .collect();
        let count = buckets.iter().map(|(_, count)| count).sum();
        let sum = seconds(self.sum_micros.load(Relaxed));
        encoder.encode_histogram::<NoLabelSet>(sum, count, &buckets, None)
    }

    fn metric_type(&self) -> MetricType {
        Self::TYPE
    }
}
