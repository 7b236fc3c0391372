//! The judge of a model: its rank and its RSS, by Householder reflections of the factor.
//!
//! **The rank rule.** Columns are independent when each of them lies further from the span of the
//! others than its own rounding ([`Factor::noise`]) could have moved it: `VIF · noise² < 1`. The
//! rule is free of units and of order, and a set that breaks it has no superset that keeps it.
//!
//! The arithmetic here uses no SIMD dispatch and no fused multiply-add, so that a score depends on
//! the factor and the columns alone.

use crate::dense::{CHUNK, add_chunks, dot, dot_chunks, make_reflector};
use crate::{Factor, Subset, Terms};

/// The least [`Factor::noise`]: below it, the QR decomposition's own rounding decides.
pub(crate) const MIN_NOISE: f64 = 1e-13;

/// The rank rule, for a column with this noise whose residual on some independent columns has this
/// squared length. `others` has the inflation, the coefficient and the noise of each of those.
#[inline(always)]
pub(crate) fn adds_rank(
    noise: f64,
    square: f64,
    mut others: impl Iterator<Item = (f64, f64, f64)>,
) -> bool {
    square > noise * noise
        && others.all(|(inflation, c, noise)| (inflation * square + c * c) * noise * noise < square)
}

/// An orthogonal basis of the columns added so far.
///
/// Its vectors are padded to whole chunks, since a load that straddles two recent stores stalls.
#[derive(Clone)]
pub struct Basis<'a> {
    factor: &'a Factor,
    columns: Vec<usize>,
    /// Reflector `i` is `I − vv'` with `v = reflectors[ends[i]..ends[i + 1]]`, which starts at the
    /// chunk of row `i`.
    reflectors: Vec<f64>,
    ends: Vec<usize>,
    /// No reflector reaches below this row.
    depth: usize,
    /// The inverse of the triangle, as packed columns.
    inverse: Vec<f64>,
    inflation: Vec<f64>,
    response: Vec<f64>,
    scratch: Vec<f64>,
}

impl<'a> Basis<'a> {
    /// The basis of the empty model.
    pub fn new(factor: &'a Factor) -> Self {
        Self {
            factor,
            columns: Vec::new(),
            reflectors: Vec::new(),
            ends: vec![0],
            depth: 0,
            inverse: Vec::new(),
            inflation: Vec::new(),
            response: padded(factor.response()).collect(),
            scratch: Vec::new(),
        }
    }

    /// Returns to the empty model, keeping the memory.
    pub fn clear(&mut self) {
        self.columns.clear();
        self.reflectors.clear();
        self.ends.truncate(1);
        self.depth = 0;
        self.inverse.clear();
        self.inflation.clear();
        self.response.clear();
        self.response.extend(padded(self.factor.response()));
    }

    /// The independent columns, in the order of entry.
    pub fn columns(&self) -> &[usize] {
        &self.columns
    }

    /// How many independent columns there are.
    pub fn rank(&self) -> usize {
        self.columns.len()
    }

    /// The response in this basis: `rank` fitted coordinates, then the residual.
    pub fn response(&self) -> &[f64] {
        &self.response[..self.factor.height]
    }

    /// The residual sum of squares.
    pub fn rss(&self) -> f64 {
        if self.rank() >= self.factor.max_rank() {
            return 0.0;
        }
        let residual = &self.response[self.rank()..];
        dot(residual, residual)
    }

    /// Column `i` of the inverse of the triangle, down to its diagonal.
    pub fn inverse_column(&self, i: usize) -> &[f64] {
        &self.inverse[packed_start(i)..][..=i]
    }

    /// The variance inflation factor of each of [`Self::columns`].
    pub fn inflation(&self) -> &[f64] {
        &self.inflation
    }

    /// Writes a column of the factor in this basis, less some of its trailing zeros.
    pub fn transform(&self, column: usize, out: &mut Vec<f64>) {
        out.clear();
        out.extend(padded(self.factor.column(column)));
        out.resize(out.len().max(self.depth), 0.0);
        (0..self.rank()).for_each(|i| reflect(self.reflector(i), i, out));
    }

    /// Adds a column if it adds rank, and says whether it did.
    pub fn push(&mut self, column: usize) -> bool {
        self.push_beyond(column, None)
    }

    /// Given a `least` distance, adds any column that lies further than that from the span, whatever
    /// the rank rule says. The span then holds that of every subset of the columns offered.
    pub(crate) fn push_beyond(&mut self, column: usize, least: Option<f64>) -> bool {
        let mut x = std::mem::take(&mut self.scratch);
        let added = self.rank() < self.factor.max_rank() && {
            self.transform(column, &mut x);
            self.push_transformed(column, &mut x, least)
        };
        self.scratch = x;
        added
    }

    /// Adds a term's columns and returns the rank that they add.
    pub fn push_term(&mut self, terms: &Terms, term: usize) -> usize {
        terms.columns(term).iter().filter(|&&column| self.push(column)).count()
    }

    /// Scores the model of these terms, which are in order, or gives `None` if one of them adds no
    /// rank to the forced terms and those before it.
    pub fn score(&mut self, terms: &Terms, model: &[usize]) -> Option<Subset> {
        self.clear();
        let entering = || terms.entering(model.iter().copied()).map(|term| terms.columns(term));
        // Reflecting all later columns at once gives the bits of `push`, without waiting on sums.
        let (mut table, stride) = (std::mem::take(&mut self.scratch), self.response.len());
        table.clear();
        for &column in entering().flatten() {
            table.extend_from_slice(self.factor.column(column));
            table.resize(table.len().next_multiple_of(stride), 0.0);
        }
        let mut later = table.as_mut_slice();
        let is_admissible = entering().all(|columns| {
            let rank = self.rank();
            for &column in columns {
                let x = later.split_off_mut(..stride).expect("each column has a place");
                let depth =
                    self.factor.column(column).len().next_multiple_of(CHUNK).max(self.depth);
                if self.push_transformed(column, &mut x[..depth], None) {
                    let (i, v) = (self.rank() - 1, self.reflector(self.rank() - 1));
                    later.chunks_exact_mut(stride).for_each(|x| reflect(v, i, x));
                }
            }
            self.rank() > rank
        });
        self.scratch = table;
        let (rank, rss) = (self.rank(), self.rss());
        is_admissible.then(|| Subset { terms: model.to_vec(), rank, rss, value: rss })
    }

    /// The coefficients, on this basis's columns, of a transformed column.
    pub fn coefficients(&self, transformed: &[f64]) -> Vec<f64> {
        let mut out = vec![0.0; self.rank().next_multiple_of(CHUNK)];
        back_substitute(&self.inverse, &transformed[..self.rank()], &mut out);
        out.truncate(self.rank());
        out
    }

    /// Whether a column with these coefficients, and a residual of this squared length, adds rank.
    pub(crate) fn admits(&self, column: usize, coefficients: &[f64], square: f64) -> bool {
        let others = self.columns.iter().zip(&self.inflation).zip(coefficients);
        let others = others.map(|((&j, &inflation), &c)| (inflation, c, self.noise(j)));
        self.rank() < self.factor.max_rank() && adds_rank(self.noise(column), square, others)
    }

    /// How far rounding may have moved a column.
    pub(crate) fn noise(&self, column: usize) -> f64 {
        self.factor.noise[column].max(MIN_NOISE)
    }

    fn reflector(&self, i: usize) -> &[f64] {
        &self.reflectors[self.ends[i]..self.ends[i + 1]]
    }

    fn push_transformed(&mut self, column: usize, x: &mut [f64], least: Option<f64>) -> bool {
        let (rank, start) = (self.rank(), self.inverse.len());
        self.inverse.resize(packed_start(rank + 1), 0.0);
        let (old, new) = self.inverse.split_at_mut(start);
        back_substitute(old, &x[..rank], new);
        let (v, lead) = (&mut x[rank - rank % CHUNK..], rank % CHUNK);
        v[..lead].fill(0.0);
        let square = dot(v, v);
        let is_admitted = || self.admits(column, &self.inverse[start..], square);
        if !least.map_or_else(is_admitted, |least| square > least * least) {
            self.inverse.truncate(start);
            return false;
        }
        let diagonal = -square.sqrt().copysign(v[lead]);
        let (new, scale) = (&mut self.inverse[start..], -diagonal.recip());
        new[rank] = -1.0;
        self.inflation.push(0.0);
        for (inflation, entry) in self.inflation.iter_mut().zip(new) {
            *entry *= scale;
            *inflation += *entry * *entry;
        }

        make_reflector(&mut v[lead..], diagonal);
        reflect(v, rank, &mut self.response);
        self.reflectors.extend_from_slice(v);
        self.ends.push(self.reflectors.len());
        self.depth = x.len();
        self.columns.push(column);
        true
    }
}

fn padded(x: &[f64]) -> impl Iterator<Item = f64> {
    let padding = x.len().next_multiple_of(CHUNK) - x.len();
    x.iter().copied().chain(std::iter::repeat_n(0.0, padding))
}

/// Where column `i` of a triangle starts, when each is padded to whole chunks.
fn packed_start(i: usize) -> usize {
    let (whole, rest) = (i / CHUNK, i % CHUNK);
    (whole * CHUNK / 2 + rest) * (whole + 1) * CHUNK
}

/// Adds `R⁻¹x` to `out`, from the packed columns of `R⁻¹`.
fn back_substitute(inverse: &[f64], x: &[f64], out: &mut [f64]) {
    let (mut inverse, out) = (inverse.as_chunks().0, out.as_chunks_mut().0);
    for (i, &coordinate) in x.iter().enumerate() {
        let column;
        (column, inverse) = inverse.split_at(i / CHUNK + 1);
        add_chunks(out, coordinate, column);
    }
}

/// `x ← (I − vv') x`, for the reflector of row `i`.
#[inline(always)]
fn reflect(v: &[f64], i: usize, x: &mut [f64]) {
    let (v, x) = (v.as_chunks().0, &mut x.as_chunks_mut().0[i / CHUNK..]);
    add_chunks(x, -dot_chunks(v, x), v);
}
