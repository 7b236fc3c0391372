//! A part of the search, named so that another thread, process or machine can take it up.

use super::incumbents::Incumbents;
use super::problem::Problem;
use crate::Error;

/// The models that hold every included term and no excluded one, at the ranks still open.
#[derive(Clone, Debug, PartialEq)]
pub struct Subtree {
    /// Besides the forced terms.
    pub included: Vec<usize>,
    /// Besides the terms that are no candidates.
    pub excluded: Vec<usize>,
    /// The least rank that is open.
    pub first_rank: usize,
    /// For each open rank, a lower bound on the RSS of its models.
    pub bounds: Vec<f64>,
}

impl Subtree {
    /// The open ranks.
    pub fn ranks(&self) -> std::ops::Range<usize> {
        self.first_rank..self.first_rank + self.bounds.len()
    }

    /// Fails unless this is a subtree of the problem.
    pub(super) fn check(&self, problem: &Problem) -> Result<(), Error> {
        let terms = &problem.terms;
        let is_free = |term| terms.free().binary_search(term).is_ok();
        let clashes = |term: &usize| {
            terms.needs(*term).iter().chain([term]).any(|needed| self.excluded.contains(needed))
        };
        Error::require(
            self.included.iter().chain(&self.excluded).all(is_free)
                && !self.included.iter().any(clashes)
                && self.first_rank.saturating_add(self.bounds.len()) <= problem.max_rank + 1
                && self.bounds.iter().all(|bound| bound.is_finite()),
            "a subtree does not belong to this search",
        )
    }

    /// The largest fraction by which a model in here could improve on one that holds a place.
    pub(super) fn gap(&self, problem: &Problem, incumbents: &Incumbents) -> f64 {
        let (goal, held) = (&problem.goal, problem.terms.forced().len() + self.included.len());
        let mut gap = 0.0f64;
        for (rank, &bound) in self.ranks().zip(&self.bounds) {
            let fewest = if problem.size_is_rank { rank } else { held };
            for size in fewest.max(goal.min_size)..=rank.min(goal.max_size) {
                if let Some(last) = incumbents.ranking(size).last_held() {
                    gap = gap.max(1.0 - goal.value(bound, size, rank) / last);
                }
            }
        }
        gap
    }
}
