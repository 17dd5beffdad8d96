//! Unsigned decimal numbers, kept as digits so that no float ever rounds them.

use crate::error::Cause;
use crate::scanner::Scanner;

#[derive(Clone, Copy)]
pub(crate) struct Decimal<'a> {
    pub(crate) whole: &'a str,
    fraction: &'a str,
}

impl<'a> Decimal<'a> {
    pub(crate) const ONE: Self = Self {
        whole: "1",
        fraction: "",
    };

    /// Reads `2`, `1.5` or `.5`, with any of `points` as the decimal mark.
    pub(crate) fn scan(scanner: &mut Scanner<'a>, points: &[&str]) -> Option<Self> {
        let whole = scanner.digits();
        let points = if whole.is_empty() { &["."] } else { points };
        let fraction = scanner.digits_after(points).unwrap_or_default();
        (!whole.is_empty() || !fraction.is_empty()).then_some(Self { whole, fraction })
    }

    /// Reads text that is a number and nothing else.
    pub(crate) fn parse(text: &'a str) -> Option<Self> {
        let mut scanner = Scanner(text);
        Self::scan(&mut scanner, &["."]).filter(|_| scanner.is_done())
    }

    /// Reads a number whose mark is a point, or a comma that cannot be grouping thousands.
    pub(crate) fn scan_informal(scanner: &mut Scanner<'a>) -> Result<Option<Self>, Cause> {
        let mut ahead = *scanner;
        let may_group = ahead.some_digits().is_some_and(|whole| whole != "0");
        if may_group
            && ahead
                .digits_after(&[","])
                .is_some_and(|group| group.len() == 3)
        {
            return Err(Cause::AmbiguousComma);
        }
        Ok(Self::scan(scanner, &[".", ","]))
    }

    pub(crate) fn is_whole(self) -> bool {
        self.fraction.bytes().all(|digit| digit == b'0')
    }

    /// The product rounded down. It saturates, far beyond any valid target.
    pub(crate) fn times_floor(self, factor: u64) -> u128 {
        self.times(factor, |tenths| tenths / 10)
    }

    /// The product rounded up, saturating likewise.
    pub(crate) fn times_ceil(self, factor: u64) -> u128 {
        self.times(factor, |tenths| tenths.div_ceil(10))
    }

    // Rounding the same way at every digit equals rounding once at the end.
    fn times(self, factor: u64, tenth: fn(u128) -> u128) -> u128 {
        let scaled = |digit: u8| u128::from(digit - b'0') * u128::from(factor);
        let fraction = self
            .fraction
            .bytes()
            .map(scaled)
            .rfold(0, |sum, next| tenth(sum + next));
        let whole = self.whole.bytes().map(scaled).fold(0, |sum: u128, next| {
            sum.saturating_mul(10).saturating_add(next)
        });
        whole.saturating_add(fraction)
    }
}
