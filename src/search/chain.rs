//! Splitting a long chain of cheap subtrees.
//!
//! With four columns to add among thousands, each including child is one enumeration, and costs
//! less than building it anew would. Giving away the excluding child would give away all the work.
//! So the root of such a subtree splits its terms in two: it keeps the models that hold one of the
//! first part, and gives away those that hold none.

use pulp::Simd;

use super::Subtree;
use super::choices::Choice;
use super::node::{ENUMERATED, State};
use super::worker::Worker;

/// With fewer free columns, a whole chain takes under a millisecond.
const LONG: usize = 128;
/// Fewer children than this are not worth a building.
const FEWEST_SPLIT: usize = 32;

impl State {
    pub fn is_long_chain(&self) -> bool {
        self.free >= LONG && self.high == self.rank + ENUMERATED + 2
    }
}

impl<S: Simd> Worker<'_, '_, S> {
    /// Gives up about half of the work, if the current node is the root and heads a long chain.
    pub fn split_chain(&mut self, within: &Subtree) -> Option<Subtree> {
        let state = self.node.state;
        if self.depth > 0 || !state.is_long_chain() {
            return None;
        }
        let mut terms: Vec<_> = self.one_of.clone();
        if terms.is_empty() {
            let slot = |&column: &usize| self.frame.free_slot(&self.node, column);
            let slots = |term| self.problem.terms.columns(term).iter().filter_map(slot);
            let score = |term| slots(term).map(|slot| self.node.score(slot)).sum::<f64>();
            terms = self.choices.all(Choice::Free).collect();
            terms.sort_by(|&a, &b| score(b).total_cmp(&score(a)));
        }
        terms.retain(|&term| self.choices.is_free(term));
        if terms.len() < FEWEST_SPLIT {
            return None;
        }
        // A child costs the square of the terms left, so the work left is their cube.
        let (now, after) = (self.choices.free_count(), self.choices.free_count() - terms.len());
        let halfway = ((now.pow(3) + after.pow(3)) as f64 / 2.0).cbrt() as usize;
        let rest = terms.split_off((now - halfway).clamp(1, terms.len() - 1));

        let mut given = self.detach(0, within)?;
        given.excluded.extend(&terms);
        given.one_of = rest;
        (self.node.state, self.one_of) = (state, terms);
        Some(given)
    }
}
