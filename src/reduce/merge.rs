//! The factor of two sets of rows, from the factor of each.
//!
//! Centred cross-products add up, plus `W₁W₂/W · dd'` for the gap `d` between the means (Chan,
//! Golub and LeVeque 1979). So the two factors are stacked with one more row.

use super::{compress, mean::Mean};
use crate::{Error, Factor, SimdLevel, Stop};

impl Factor {
    /// The factor of both sets of rows. It has at most `p + 1` rows itself.
    pub fn merge(&self, other: &Self, simd: SimdLevel, stop: &Stop) -> Result<Self, Error> {
        let alike = self.p() == other.p() && self.intercept == other.intercept;
        Error::require(alike, "factors must have the same columns and intercept to be merged")?;
        let weight = self.weight + other.weight;
        let gap_scale = self.weight.sqrt() * (other.weight / weight).sqrt();

        let height = self.height + other.height + 1;
        let mut stacked = Vec::with_capacity(height * self.lengths.len());
        let (mut means, mut lengths) = (Vec::new(), Vec::new());
        for j in 0..=self.p() {
            let [first, second] =
                [self, other].map(|part| Mean { value: part.means[j], error: part.mean_errors[j] });
            means.push(first.pool(second, [self.weight, other.weight]));
            let gap = gap_scale * second.minus(first);
            let unit = self.lengths[j].max(other.lengths[j]).max(gap.abs()).max(f64::MIN_POSITIVE);
            for part in [self, other] {
                let (column, scale) = (&part.entries[j * part.height..], part.lengths[j] / unit);
                stacked.extend(column[..part.height].iter().map(|entry| entry * scale));
            }
            stacked.push(gap / unit);
            lengths.push(unit);
        }

        let (entries, height, triangular) = compress(stacked, height, simd, stop)?;
        Self {
            n: self.n + other.n,
            intercept: self.intercept,
            height,
            triangular,
            entries,
            means: means.iter().map(|mean| mean.value).collect(),
            mean_errors: means.iter().map(|mean| mean.error).collect(),
            lengths,
            noise: Vec::new(),
            epsilons: self.epsilons.iter().zip(&other.epsilons).map(|(a, b)| a.max(*b)).collect(),
            weight,
            log_weight: self.log_weight + other.log_weight,
        }
        .normalised()
    }
}
