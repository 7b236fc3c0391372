//! Scores the models that the bounds let through. Sweeps only ever filter.

use super::choices::{Choice, Choices};
use super::meter::Meter;
use super::problem::Problem;
use crate::{Basis, Factor, Press, SimdLevel, Subset};

/// A row counts at most this many times over in a reweighted fit.
const MOST_SCALE: f64 = 100.0;

/// Gives a model the value by which it is ranked.
pub struct Judge<'a> {
    problem: &'a Problem,
    basis: Basis<'a>,
    /// One scorer follows the path of the search, and the other the order of the terms.
    press: Option<[Press<'a>; 2]>,
    columns: Vec<usize>,
    simd: SimdLevel,
}

impl<'a> Judge<'a> {
    pub fn new(problem: &'a Problem, simd: SimdLevel) -> Self {
        let press =
            problem.goal.press.as_ref().map(|rows| [(); 2].map(|()| Press::new(rows, simd)));
        Self { problem, basis: Basis::new(&problem.factor), press, columns: Vec::new(), simd }
    }

    /// Scores terms that are in order and keep the rules; `None` if they are dependent or of a
    /// size that is not wanted.
    pub fn score(&mut self, terms: &[usize]) -> Option<Subset> {
        let goal = &self.problem.goal;
        if !(goal.min_size..=goal.max_size).contains(&terms.len()) {
            return None;
        }
        let model = self.basis.score(&self.problem.terms, terms)?;
        let loss = match &mut self.press {
            Some([_, in_order]) => in_order.press(self.basis.columns()),
            None => model.rss,
        };
        Some(Subset { value: goal.value(loss, terms.len(), model.rank), ..model })
    }

    /// Scores the included terms.
    pub fn score_included(&mut self, choices: &Choices, meter: &mut Meter) -> Option<Subset> {
        let (factor, size) = (&self.problem.factor, choices.size());
        meter.work +=
            self.work(size) + if self.press.is_some() { factor.n * size * size / 4 } else { 0 };
        self.score(&choices.all(Choice::In).collect::<Vec<_>>())
    }

    /// Whether each included term adds rank.
    pub fn is_admissible(&mut self, choices: &Choices, meter: &mut Meter) -> bool {
        meter.work += self.work(choices.size());
        let terms: Vec<_> = choices.all(Choice::In).collect();
        self.basis.score(&self.problem.terms, &terms).is_some()
    }

    fn work(&self, size: usize) -> usize {
        500 + size * size * (4 + self.problem.factor.height / 16)
    }

    /// Under PRESS, a factor whose RSS bounds the PRESS of every model that extends the one last
    /// followed. Leverages only grow with the model, so it weights each row by `1/(1 − h)²`.
    pub fn reweighted(&self) -> Option<Factor> {
        let leverages = self.press.as_ref()?[0].leverages();
        let scale = |h: &f64| (1.0 - h + 1e-6).recip().clamp(1.0, MOST_SCALE);
        let scales: Vec<_> = leverages.iter().map(scale).collect();
        self.problem.goal.press.as_ref()?.reweighted(&scales, self.simd).ok()
    }

    /// Under PRESS, that of the included terms if their columns are safely of this rank. In
    /// their order of entry it takes one pass over the rows, where scoring takes several a column.
    pub fn follow(&mut self, choices: &Choices, rank: usize) -> Option<f64> {
        let (terms, [along_path, _]) = (&self.problem.terms, self.press.as_mut()?);
        let entered = terms.forced().iter().chain(choices.trail());
        self.columns.clear();
        for &term in entered.filter(|&&term| choices.of(term) == Choice::In) {
            self.columns.extend(terms.columns(term));
        }
        (self.columns.len() == rank && self.problem.has_stable_press)
            .then(|| along_path.press(&self.columns))
    }
}
