//! The judge of a model: its rank and its RSS, by Householder reflections of the factor.
//!
//! **The rank rule.** Columns are independent when each of them lies further from the span of the
//! others than its own rounding ([`Factor::noise`]) could have moved it: `VIF · noise² < 1`. The
//! rule is free of units and of order, and a set that breaks it has no superset that keeps it.
//!
//! The arithmetic here uses no SIMD dispatch and no fused multiply-add, so that a score depends on
//! the factor and the columns alone.

use crate::{Factor, Subset, Terms};

/// The least [`Factor::noise`]: below it, the QR decomposition's own rounding decides.
pub(crate) const MIN_NOISE: f64 = 1e-13;

/// An orthogonal basis of the columns added so far.
#[derive(Clone)]
pub struct Basis<'a> {
    factor: &'a Factor,
    /// Whether the rank rule allows for the input's rounding, or only for our own.
    allows_for_input: bool,
    columns: Vec<usize>,
    /// Reflector `i` is `I − vv'` on rows `i..`, with `v = reflectors[ends[i]..ends[i + 1]]`.
    reflectors: Vec<f64>,
    ends: Vec<usize>,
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
            allows_for_input: true,
            columns: Vec::new(),
            reflectors: Vec::new(),
            ends: vec![0],
            inverse: Vec::new(),
            inflation: Vec::new(),
            response: factor.response().to_vec(),
            scratch: Vec::new(),
        }
    }

    /// Lets in any column that the arithmetic can tell from the others. The span then holds that
    /// of every admissible subset of the columns offered, as a bound needs.
    pub(crate) fn ignoring_input_rounding(self) -> Self {
        Self { allows_for_input: false, ..self }
    }

    /// Returns to the empty model, keeping the memory.
    pub fn clear(&mut self) {
        self.columns.clear();
        self.reflectors.clear();
        self.ends.truncate(1);
        self.inverse.clear();
        self.inflation.clear();
        self.response.copy_from_slice(self.factor.response());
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
        &self.response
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
        &self.inverse[i * (i + 1) / 2..][..=i]
    }

    /// The variance inflation factor of each of [`Self::columns`].
    pub fn inflation(&self) -> &[f64] {
        &self.inflation
    }

    /// Writes a column of the factor in this basis, less some of its trailing zeros.
    pub fn transform(&self, column: usize, out: &mut Vec<f64>) {
        out.clear();
        out.extend_from_slice(self.factor.column(column));
        for (i, ends) in self.ends.windows(2).enumerate() {
            let reflector = &self.reflectors[ends[0]..ends[1]];
            if out.len() < i + reflector.len() {
                out.resize(i + reflector.len(), 0.0);
            }
            reflect(reflector, &mut out[i..]);
        }
    }

    /// Adds a column if it adds rank, and says whether it did.
    pub fn push(&mut self, column: usize) -> bool {
        let mut x = std::mem::take(&mut self.scratch);
        let added = self.rank() < self.factor.max_rank() && {
            self.transform(column, &mut x);
            self.push_transformed(column, &mut x)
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
        let mut entering = terms.entering(model.iter().copied());
        entering.all(|term| self.push_term(terms, term) > 0).then(|| Subset {
            terms: model.to_vec(),
            rank: self.rank(),
            rss: self.rss(),
            value: self.rss(),
        })
    }

    /// Writes the coefficients, on this basis's columns, of a transformed column.
    pub fn coefficients(&self, transformed: &[f64], out: &mut [f64]) {
        back_substitute(&self.inverse, transformed, out);
    }

    /// The rank rule, for a column that has these coefficients and a residual of this length.
    pub(crate) fn admits(&self, column: usize, coefficients: &[f64], length: f64) -> bool {
        let stays_apart = |((&j, inflation), c): ((&usize, &f64), &f64)| {
            (inflation * length * length + c * c) * self.noise(j).powi(2) < length * length
        };
        self.rank() < self.factor.max_rank()
            && length > self.noise(column)
            && self.columns.iter().zip(&self.inflation).zip(coefficients).all(stays_apart)
    }

    /// How far rounding may have moved a column.
    pub(crate) fn noise(&self, column: usize) -> f64 {
        if self.allows_for_input { self.factor.noise[column].max(MIN_NOISE) } else { MIN_NOISE }
    }

    fn push_transformed(&mut self, column: usize, x: &mut [f64]) -> bool {
        let (rank, start) = (self.rank(), self.inverse.len());
        let (fitted, residual) = x.split_at_mut(rank);
        let length = dot(residual, residual).sqrt();
        self.inverse.resize(start + rank, 0.0);
        let (old, new) = self.inverse.split_at_mut(start);
        back_substitute(old, fitted, new);
        if !self.admits(column, &self.inverse[start..], length) {
            self.inverse.truncate(start);
            return false;
        }
        let diagonal = -length.copysign(residual[0]);
        let scale = -diagonal.recip();
        self.inverse[start..].iter_mut().for_each(|entry| *entry *= scale);
        self.inverse.push(1.0 / diagonal);
        self.inflation.push(0.0);
        for (inflation, rise) in self.inflation.iter_mut().zip(&self.inverse[start..]) {
            *inflation += rise * rise;
        }

        make_reflector(residual, diagonal);
        reflect(residual, &mut self.response[rank..]);
        self.reflectors.extend_from_slice(residual);
        self.ends.push(self.reflectors.len());
        self.columns.push(column);
        true
    }
}

/// `out = R⁻¹x`, from the packed columns of `R⁻¹`.
fn back_substitute(inverse: &[f64], x: &[f64], out: &mut [f64]) {
    out.fill(0.0);
    for (i, &coordinate) in x[..out.len()].iter().enumerate() {
        add_multiple(&mut out[..=i], coordinate, &inverse[i * (i + 1) / 2..]);
    }
}

/// Turns `x` into the `v` for which `I − vv'` maps `x` to `(diagonal, 0, …)`. The diagonal has the
/// length of `x` and the sign opposite to `x[0]`.
#[inline(always)]
pub(crate) fn make_reflector(x: &mut [f64], diagonal: f64) {
    x[0] -= diagonal;
    let scale = (-diagonal * x[0]).sqrt().recip();
    x.iter_mut().for_each(|entry| *entry *= scale);
}

/// `x ← (I − vv') x`, on as many entries as `v` has.
#[inline(always)]
pub(crate) fn reflect(v: &[f64], x: &mut [f64]) {
    let x = &mut x[..v.len()];
    add_multiple(x, -dot(v, x), v);
}

/// `y ← y + a·x`, over the shorter of the two.
#[inline(always)]
pub(crate) fn add_multiple(y: &mut [f64], a: f64, x: &[f64]) {
    y.iter_mut().zip(x).for_each(|(y, x)| *y += a * x);
}

/// The inner product over the shorter of the two, summed in an order that vectorises.
#[inline(always)]
pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    let length = a.len().min(b.len());
    let ((a, a_rest), (b, b_rest)) = (a[..length].as_chunks::<4>(), b[..length].as_chunks::<4>());
    let mut sums = [0.0; 4];
    for (a, b) in a.iter().zip(b) {
        sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
    }
    let rest = a_rest.iter().zip(b_rest).fold(0.0, |sum, (a, b)| sum + a * b);
    (sums[0] + sums[2]) + (sums[1] + sums[3]) + rest
}
