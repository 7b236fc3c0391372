//! A lower bound from the perspective relaxation.
//!
//! With a diagonal `E ⪯ A`, any vector `v`, `h = (A − E)v` and `wⱼ = (bⱼ − hⱼ)²/Eⱼ`, adding `k`
//! columns leaves an RSS of at least `rss(F) − v'h − (the sum of the k largest wⱼ)`, and for any
//! threshold `τ` that sum is at most `kτ² + Σ max(wⱼ − τ², 0)`. Every `v` and `τ` give a valid
//! bound; proximal gradient steps on the relaxed problem look for good ones.

use pulp::Simd;

use super::frame::{Frame, SEPARABLE_ROOT, Scratch};
use super::matrix::{Matrix, Table};
use super::node::{ADD, CROSS, DIAGONAL, DROP, GUESS, Node};
use super::vector::{Vector, in_registers, run, run_mut, vectorized};

/// The fields of the working table: `v` and `h`, now and a step ago; `√E`; `1/√E`, or 0 for a
/// decided column; the diagonal of `A − E`, and its reciprocal.
const V: usize = 0;
const H: usize = 1;
const LAST_V: usize = 2;
const LAST_H: usize = 3;
const ROOT: usize = 4;
const INVERSE_ROOT: usize = 5;
const SPREAD: usize = 6;
const INVERSE_SPREAD: usize = 7;

/// Adding `k` columns leaves an RSS of at least `base − k · slope`.
#[derive(Clone, Copy)]
pub struct Line {
    base: f64,
    slope: f64,
    pub steps: usize,
}

impl Line {
    #[inline(always)]
    pub fn at(self, k: usize) -> f64 {
        self.base - k as f64 * self.slope
    }
}

/// Seeks a bound above `limit` for adding `k` columns, from the warm start of one `end` of the
/// open ranks, and gives the last one found.
#[inline(always)]
pub fn bound<S: Simd>(
    simd: S,
    (node, frame): (&mut Node<S>, &Frame<S>),
    (end, k, limit): (usize, usize, f64),
    Scratch { cells, slots, .. }: &mut Scratch<S>,
    work: &mut usize,
) -> Line {
    vectorized!(simd, {
        let (zero, one) = (Vector::splat(simd, 0.0), Vector::splat(simd, 1.0));
        let mut threshold = node.state.thresholds[end];
        let start = if threshold == 0.0 { CROSS[DROP] } else { GUESS[end] };
        cells.resize(node.cells.len());
        for ((cell, node), frame) in cells.iter_mut().zip(node.cells.iter()).zip(frame.cells.iter())
        {
            let (diagonal, root) = (node[DIAGONAL[ADD]], frame[SEPARABLE_ROOT]);
            let free = zero.filled(f64::MAX) - diagonal;
            cell[V] = node[start].if_positive(free, zero);
            (cell[ROOT], cell[INVERSE_ROOT]) = (root, (one / root).if_positive(free, zero));
            let spread = diagonal.minus(root, root).max(diagonal * 0.02);
            (cell[SPREAD], cell[INVERSE_SPREAD]) = (spread.if_positive(free, zero), one / spread);
        }

        let rss = node.state.rss[ADD];
        let mut step = 0;
        let mut best = Line { base: f64::NEG_INFINITY, slope: 0.0, steps: 0 };
        loop {
            multiply(cells, (node, frame), slots);
            *work += 100 + (slots.len() + 20) * cells.len() / 4;
            if threshold == 0.0 {
                threshold = kth_largest_pull(cells, node, k);
            }

            let [mut lost, mut relaxed, mut length, mut along, mut expected] = [zero; 5];
            for (cell, node) in cells.iter().zip(node.cells.iter()) {
                let (v, h, b) = (cell[V], cell[H], node[CROSS[ADD]]);
                let pull = (b - h) * cell[INVERSE_ROOT];
                lost = lost.plus(v, h)
                    + zero.filled(-threshold * threshold).plus(pull, pull).max(zero);
                length = length.plus(v, v);
                // The relaxed objective, whose penalty on each column is a reversed Huber function.
                let size = v.abs() * cell[ROOT];
                let beyond = (size - threshold).max(zero);
                relaxed = relaxed.plus(size, zero.filled(2.0 * threshold)).plus(beyond, beyond);
                relaxed = relaxed.plus(v, h - b - b);
                let change = v - cell[LAST_V];
                along = along.plus(change, h - cell[LAST_H]);
                expected = expected.plus(change * change, cell[SPREAD]);
            }
            let rounding = (frame.sweeps(node, ADD).end + 8) as f64 * f64::EPSILON;
            let lost = lost.plus(length, zero.filled(rounding * slots.len() as f64)).sum();
            let slope = threshold * threshold * (1.0 + rounding);
            let line =
                Line { base: rss - lost - rounding * (rss + lost.abs()), slope, steps: step + 1 };
            let hope = rss + relaxed.sum() - k as f64 * slope;
            step += 1;
            best = Line { steps: step, ..if line.at(k) > best.at(k) { line } else { best } };
            if line.at(k) > limit
                || step == 14
                || step > 1 && hope + 0.0 * (line.at(k) - hope) < limit
            {
                break;
            }
            let softness = if step == 1 {
                0.67
            } else {
                (1.0 * expected.sum() / along.sum()).min(2.0).max(0.01)
            };
            threshold = descend(cells, node, (k, threshold), softness);
        }
        for (node, cell) in node.cells.iter_mut().zip(cells.iter()) {
            node[GUESS[end]] = cell[V];
        }
        node.state.thresholds[end] = threshold;
        best
    })
}

/// The slot through which the relaxed solution at one end gains most unfairly: by `v²(A − E)`.
#[inline(always)]
pub fn loosest<S: Simd>(node: &Node<S>, frame: &Frame<S>, end: usize) -> Option<usize> {
    node.cells.first_largest(
        #[inline(always)]
        |i, cell| {
            let (v, root) = (cell[GUESS[end]], frame.cells[i][SEPARABLE_ROOT]);
            v * v * cell[DIAGONAL[ADD]].min(v.filled(1.0)).minus(root, root)
        },
    )
}

/// Sets `h = (A − E)v`.
#[inline(always)]
fn multiply<S: Simd>(
    cells: &mut Table<S, 8>,
    (node, frame): (&Node<S>, &Frame<S>),
    slots: &mut Vec<usize>,
) {
    let matrix: &Matrix<S> = &frame.sides[ADD];
    let (data, width, zero) = (matrix.data.as_slice(), cells.len(), cells[0][V].filled(0.0));
    cells.select(
        slots,
        #[inline(always)]
        |cell| cell[V].abs().above(zero),
    );
    in_registers!(width, |start, N| {
        let mut sums = [zero; N];
        for &slot in slots.iter() {
            let (row, weight) =
                (run::<_, N>(data, slot * width + start), zero.filled(cells.at(V, slot)));
            for i in 0..N {
                sums[i] = sums[i].plus(row[i], weight);
            }
        }
        for (cell, sum) in run_mut::<_, N>(cells, start).iter_mut().zip(sums) {
            cell[H] = sum.minus(cell[ROOT] * cell[ROOT], cell[V]);
        }
    });
    for sweep in frame.sweeps(node, ADD) {
        let (row, mut product) = (matrix.row(sweep), zero);
        for (cell, &entry) in cells.iter().zip(row) {
            product = product.plus(cell[V], entry);
        }
        let product = zero.filled(product.sum());
        for (cell, &entry) in cells.iter_mut().zip(row) {
            cell[H] = cell[H].minus(entry, product);
        }
    }
}

/// The threshold that is best for the present `v`.
fn kth_largest_pull<S: Simd>(cells: &Table<S, 8>, node: &Node<S>, k: usize) -> f64 {
    let pull =
        |j| ((node.cells.at(CROSS[ADD], j) - cells.at(H, j)) * cells.at(INVERSE_ROOT, j)).abs();
    let mut pulls: Vec<_> = (0..cells.len() * S::F64_LANES).map(pull).collect();
    pulls.select_nth_unstable_by(k - 1, |a, b| b.total_cmp(a)).1.max(1e-100)
}

/// Takes one proximal step, `softness` times as long as Jacobi's, and gives the new threshold.
#[inline(always)]
fn descend<S: Simd>(
    cells: &mut Table<S, 8>,
    node: &Node<S>,
    (k, threshold): (usize, f64),
    softness: f64,
) -> f64 {
    let (zero, one) = (cells[0][V].filled(0.0), cells[0][V].filled(1.0));
    // Each column is in by a share of clamp(|v|√E/τ − floor, 0, 1), and the shares must sum to k.
    const FLOOR: usize = H;
    for (cell, node) in cells.iter_mut().zip(node.cells.iter()) {
        (cell[LAST_V], cell[LAST_H]) = (cell[V], cell[H]);
        let reach = cell[INVERSE_SPREAD] * softness;
        cell[V] = cell[V].plus(node[CROSS[ADD]] - cell[H], reach);
        cell[FLOOR] = cell[ROOT] * cell[ROOT] * reach;
    }
    let mut reciprocal = threshold.recip();
    for _newton in 0..2 {
        let (mut total, mut rate) = (zero, zero);
        for cell in cells.iter() {
            let size = cell[V].abs() * cell[ROOT];
            let share = size * reciprocal - cell[FLOOR];
            total = total + share.max(zero).min(one);
            rate = rate + size.if_positive(share.min(one - share), zero);
        }
        let change = (k as f64 - total.sum()) / (rate.sum() + 1e-300);
        reciprocal += change.min(0.3 * reciprocal).max(-0.3 * reciprocal);
    }
    for cell in cells.iter_mut() {
        let share = (cell[V].abs() * cell[ROOT] * reciprocal - cell[FLOOR]).max(zero).min(one);
        cell[V] = cell[V] * share / (share + cell[FLOOR] + 1e-300);
    }
    reciprocal.recip()
}

/// How often the relaxation has lately closed a rank, for each number of columns to add. On
/// collinear data it seldom does, and is then tried only now and again.
pub struct Record {
    rates: [f64; 64],
    needed: [f64; 64],
    skipped: usize,
}

impl Record {
    pub fn new() -> Self {
        Self {
            rates: [0.03; 64],
            needed: std::array::from_fn(|k| 0.03 * f64::powi(0.85, k as i32 - 4)),
            skipped: 0,
        }
    }

    #[inline(always)]
    pub fn pays(&self, k: usize) -> bool {
        self.rates[k.min(63)] > 0.0
    }

    #[inline(always)]
    pub fn is_worth_a_try(&mut self, k: usize) -> bool {
        self.skipped += 1;
        self.pays(k) || self.skipped % (127) == 0
    }

    #[inline(always)]
    pub fn note(&mut self, k: usize, closed: bool, steps: usize) {
        let k = k.min(63);
        let gain = f64::from(u8::from(closed)) - (steps + 1) as f64 * self.needed[k];
        self.rates[k] += (gain - self.rates[k]) * 0.03;
    }
}
