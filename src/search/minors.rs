//! Rules out every way of adding two or three columns at once.
//!
//! Adding the columns S lowers the RSS by less than `need` exactly when the principal submatrix
//! `M_SS` of `M = A − bb'/need` is positive definite. Scale `M` to a unit diagonal. A pair then
//! fails only if its entry reaches 1 in magnitude, and a triple only if one of its three entries
//! reaches ½. So triples cost O(m²), plus O(m) for each such *strong* pair.

use pulp::Simd;

use super::frame::{Frame, Scratch};
use super::matrix::{Matrix, downdated};
use super::node::{ADD, CROSS, DIAGONAL, Node};
use super::vector::{Vector, in_registers, ones, run, run_mut, scalars, vectorized};

/// Stands on the diagonal, so that a triple that repeats a column passes.
const NEARLY_ONE: f64 = 1.0 - 4.0 * f64::EPSILON;
/// No test may take longer than this, so that the search can be stopped between two.
const MOST_WORK: usize = 30_000_000;

/// Whether no `count` free columns, 2 or 3, lower the RSS by `need`. A `false` proves nothing.
#[inline(always)]
pub fn all_fall_short<S: Simd>(
    simd: S,
    (node, frame): (&Node<S>, &mut Frame<S>),
    (count, need): (usize, f64),
    scratch: &mut Scratch<S>,
    work: &mut usize,
) -> bool {
    vectorized!(simd, {
        let (m, width) = (node.state.free, node.cells.len());
        let level = if count == 2 { NEARLY_ONE } else { 0.5 * NEARLY_ONE };
        *work += 40 + m * width * (node.state.sweeps[ADD] + 4) / 6;
        let Some(strong) = scale(node, frame, need, level, scratch) else { return false };
        if count == 2 || strong == 0 {
            return strong == 0;
        }
        let Scratch { slots, pairs, square, .. } = scratch;
        slots.iter().for_each(|&i| square.set(i, i, NEARLY_ONE));
        let by_pairs = strong * (width + 4) / 2;
        let by_triples = m * m * (width + 6) / 14;
        *work += by_pairs.min(by_triples);
        by_pairs.min(by_triples) < MOST_WORK
            && if by_pairs < by_triples {
                strong_pairs_pass(square, pairs)
            } else {
                all_triples_pass(square, slots)
            }
    })
}

/// Writes the scaled `M` to `scratch.square`, lists in `scratch.pairs` its entries below the
/// diagonal that exceed `level`, and counts them. `None` if a single column fails.
#[inline(always)]
fn scale<S: Simd>(
    node: &Node<S>,
    frame: &mut Frame<S>,
    need: f64,
    level: f64,
    Scratch { slots, pairs, rows, square, .. }: &mut Scratch<S>,
) -> Option<usize> {
    let (width, size, sweeps) = (node.cells.len(), frame.columns.len(), frame.sweeps(node, ADD));
    // Sweeping the response out turns A into M.
    let matrix = &mut frame.sides[ADD];
    matrix.reserve(sweeps.end + 1);
    rows.reshape(1, size);
    let (scales, root) = (rows.row_mut(0), need.sqrt().recip());
    let mut failing = 0;
    for ((cell, pull), scale) in node.cells.iter().zip(matrix.row_mut(sweeps.end)).zip(&mut *scales)
    {
        *pull = cell[CROSS[ADD]] * root;
        let diagonal = cell[DIAGONAL[ADD]].minus(*pull, *pull);
        failing |= pull.filled(f64::MIN_POSITIVE).above(diagonal);
        *scale = pull.filled(1.0) / diagonal.sqrt();
    }
    if failing != 0 {
        return None;
    }

    node.free_slots(slots);
    square.reshape(size, size);
    pairs.resize(slots.len() * width.div_ceil(8) + 1, (0, 0, 0));
    let (list, scales) = (pairs.as_mut_slice(), &*scales);
    let (base, out) = (matrix.rows(0..size), &mut square.data[..size * width]);
    let others = (matrix.rows(sweeps.start..sweeps.end + 1), width);
    let (mut listed, mut strong) = (0, 0);
    in_registers!(width, |start, N| {
        let (column_scales, first) = (*run::<_, N>(scales, start), start * S::F64_LANES);
        for &i in slots.iter() {
            let row = downdated::<S, N>(&base[i * width..], others, i, start);
            let (out, row_scale) = (run_mut::<_, N>(out, i * width + start), scalars(scales)[i]);
            let mut bits = 0;
            for l in 0..N {
                out[l] = row[l] * column_scales[l] * row_scale;
                bits |= u64::from(out[l].abs().above(row[l].filled(level))) << (l * S::F64_LANES);
            }
            bits &= !u64::MAX.unbounded_shl(i.saturating_sub(first) as u32);
            list[listed] = (i as u32, first as u32, bits);
            listed += usize::from(bits != 0);
            strong += bits.count_ones() as usize;
        }
    });
    pairs.truncate(listed);
    Some(strong)
}

/// Negative where the triple is positive definite. The first column has `link` with the second,
/// and `first` with the third; `room` is 1 less the square of `first`, and `pivot` that of `link`.
#[inline(always)]
fn failure<S: Simd>(
    (first, room): (Vector<S>, Vector<S>),
    second: Vector<S>,
    (link, pivot): (f64, f64),
) -> Vector<S> {
    let left = second.minus(first, first.filled(link));
    (room * -pivot).plus(left, left)
}

/// Tries each strong pair with every third column.
#[inline(always)]
fn strong_pairs_pass<S: Simd>(square: &Matrix<S>, pairs: &[(u32, u32, u64)]) -> bool {
    let (width, data, one) = (square.width, square.data.as_slice(), square.data[0].filled(1.0));
    let (mut worst, mut least_pivot) = (one.filled(-1.0), one);
    in_registers!(width, |start, N| {
        for &(i, first, bits) in pairs {
            let whole = &data[i as usize * width..][..width];
            let row: [_; N] = *run(whole, start);
            let mut room = row;
            for l in 0..N {
                room[l] = one.minus(row[l], row[l]);
            }
            for j in ones(bits).map(|bit| first as usize + bit) {
                let link = scalars(whole)[j];
                let pivot = one.minus(one.filled(link), one.filled(link));
                least_pivot = least_pivot.min(pivot);
                let second: &[_; N] = run(data, j * width + start);
                let (pair, mut here) = ((link, pivot.lanes()[0]), one.filled(-1.0));
                for l in 0..N {
                    here = here.max(failure((row[l], room[l]), second[l], pair));
                }
                worst = worst.max(here);
            }
        }
    });
    worst.largest() < 0.0 && least_pivot.lanes()[0] > 0.0
}

/// Tries every triple once, which is quicker where most pairs are strong.
#[inline(always)]
fn all_triples_pass<S: Simd>(square: &Matrix<S>, slots: &[usize]) -> bool {
    let (width, data, one) = (square.width, square.data.as_slice(), square.data[0].filled(1.0));
    let mut worst = one.filled(-1.0);
    let mut first = 0;
    // The third column lies in a short run, and the other two no earlier than that run.
    for run_start in (0..width).step_by(2) {
        let start = run_start.min(width.saturating_sub(2));
        let last = (start + 1).min(width - 1);
        first += slots[first..].partition_point(|&slot| slot <= run_start * S::F64_LANES);
        for (place, &i) in slots.iter().enumerate().skip(first + 1) {
            let whole = &data[i * width..][..width];
            let row = [whole[start], whole[last]];
            let room = [one.minus(row[0], row[0]), one.minus(row[1], row[1])];
            for &j in &slots[first..place] {
                let (link, second) = (scalars(whole)[j], &data[j * width..][..width]);
                let pair = (link, one.minus(one.filled(link), one.filled(link)).lanes()[0]);
                let left = failure((row[0], room[0]), second[start], pair);
                worst = worst.max(left.max(failure((row[1], room[1]), second[last], pair)));
            }
        }
    }
    let mut largest = one.filled(0.0);
    for &i in slots {
        for &entry in square.row(i) {
            largest = largest.max(entry.abs());
        }
    }
    worst.largest() < 0.0 && largest.largest() < 1.0
}
