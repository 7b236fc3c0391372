//! No bound exceeds the true optimum of its subtree, by any amount.

use std::sync::Arc;

use fastrand::Rng;
use pulp::{Simd, WithSimd};

use super::choices::Choice;
use super::crew::Crew;
use super::incumbents::Incumbents;
use super::meter::Deadline;
use super::node::{ADD, DROP};
use super::problem::Problem;
use super::worker::Worker;
use super::{Goal, minors, relaxation};
use crate::{Basis, Data, SimdLevel, Stop, Terms, reduce};

/// Chained columns, of which some nearly repeat the one before, and a fit that may be near perfect.
fn problem(rng: &mut Rng) -> Problem {
    let (p, n) = (rng.usize(7..=12), rng.usize(14..60));
    let (link, most_digits) = (rng.f64(), [1, 1, 4, 10][rng.usize(..4)]);
    let noise = 0.1f64.powi(rng.i32(0..most_digits));
    let mut y: Vec<_> = (0..n).map(|_| noise * rng.f64()).collect();
    let mut x = vec![vec![0.0; n]];
    for j in 0..p {
        let own = if rng.u8(..4) == 0 { 0.1f64.powi(rng.i32(0..most_digits)) } else { 1.0 };
        let (values, slope): (Vec<_>, _) = ((0..n).map(|_| rng.f64()).collect(), rng.f64() - 0.5);
        y.iter_mut().zip(&values).for_each(|(y, value)| *y += slope * value * (j % 2) as f64);
        x.push(x[j].iter().zip(&values).map(|(last, value)| link * last + own * value).collect());
    }
    let columns = x[1..].iter().map(|column| column[..].into()).collect();
    let (data, stop) = (Data::new(columns, y[..].into(), None).unwrap(), &Stop::default());
    let factor = reduce(&data, true, Some(1), SimdLevel::default(), stop).unwrap();
    Problem::new(Arc::new(factor), Arc::new(Terms::singletons(p)), Goal::default(), stop).unwrap()
}

/// The least RSS below the current node, for each number of columns added.
fn optima<S: Simd>(worker: &Worker<S>) -> Vec<f64> {
    let free: Vec<_> = worker.choices.all(Choice::Free).collect();
    let mut least = vec![f64::INFINITY; free.len() + 1];
    let mut basis = Basis::new(&worker.problem.factor);
    for bits in 0..1usize << free.len() {
        let added = (0..free.len()).filter(|i| bits >> i & 1 == 1).map(|i| free[i]);
        let mut model: Vec<_> = worker.choices.all(Choice::In).chain(added).collect();
        model.sort_unstable();
        if let Some(model) = basis.score(&worker.problem.terms, &model) {
            least[bits.count_ones() as usize] = least[bits.count_ones() as usize].min(model.rss);
        }
    }
    least
}

/// Checks every bound along a random path. Counts the enumerations, and then the relaxations, that
/// came within 1% of the optimum.
struct RandomPath<'a>(&'a mut Rng, SimdLevel, &'a mut [usize; 2]);

impl WithSimd for RandomPath<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self(rng, level, tight) = self;
        let (problem, stop, mut open) = (problem(rng), Stop::default(), Vec::new());
        let mut incumbents = Incumbents::new(&problem.goal);
        let crew = Crew::new(&mut open, &mut incumbents, Deadline::on_request(&stop));
        let mut worker = Worker::new((simd, level), &problem, &crew);
        crew.refresh(&mut worker.limits, &problem.goal);
        worker.enter(&problem.root()).unwrap();
        while worker.node.state.high > 0 && worker.node.state.free > 0 {
            worker.tidy().unwrap();
            let optima = optima(&worker);
            let Worker { node, frame, scratch, .. } = &mut worker;
            let [included, superset] = node.state.rss;
            assert!(included <= optima[0]);
            for (k, &optimum) in optima.iter().enumerate().filter(|(_, rss)| rss.is_finite()) {
                assert!(superset <= optimum && node.count_above(DROP, optimum - superset) <= k);
                let need = included - optimum;
                if k == 1 && need > 0.0 {
                    assert!(node.count_above(ADD, need.next_down()) > 0);
                }
                if (2..=3).contains(&k) && need > 0.0 {
                    assert!(!minors::all_fall_short(
                        simd,
                        (node, frame),
                        (k, need),
                        scratch,
                        &mut 0
                    ));
                    let more = (k, need + 0.01 * optimum);
                    tight[0] += usize::from(minors::all_fall_short(
                        simd,
                        (node, frame),
                        more,
                        scratch,
                        &mut 0,
                    ));
                }
                if k > 0 && frame.status.has_separable {
                    let aim = (k % 2, k, 0.999 * optimum);
                    let (line, _) = relaxation::bound(simd, (node, frame), aim, scratch, &mut 0);
                    assert!(optima.iter().enumerate().all(|(k, &rss)| line.at(k) <= rss));
                    tight[1] += usize::from(line.at(k) > 0.99 * optimum);
                }
            }
            let term = worker.choices.all(Choice::Free).nth(rng.usize(..optima.len() - 1)).unwrap();
            if rng.bool() { worker.include(term) } else { worker.exclude(term, 0) }.unwrap();
            worker.expected = [0, 0, 2000, usize::MAX][rng.usize(..4)];
        }
    }
}

#[test]
fn no_bound_exceeds_the_optimum() {
    for level in SimdLevel::available() {
        let (mut rng, mut tight) = (Rng::with_seed(1), [0; 2]);
        (0..300).for_each(|_| level.dispatch(RandomPath(&mut rng, level, &mut tight)));
        assert!(tight.iter().all(|&count| count > 1000), "the bounds are idle: {tight:?}");
    }
}
