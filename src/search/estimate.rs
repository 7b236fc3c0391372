//! How much is left, by random dives (Knuth 1975).
//!
//! A dive takes one child of each fork, and counts what it meets divided by the chance of getting
//! there. Its mean is the size of the tree, but most dives fall short of that.

use std::time::Instant;

use pulp::Simd;

use super::Subtree;
use super::examine::Branch;
use super::node::ENUMERATED;
use super::worker::Worker;
use crate::Error;

impl<S: Simd> Worker<'_, '_, S> {
    /// The nodes in these subtrees, from dives until `end`.
    #[inline(always)]
    pub fn estimate(&mut self, open: &[Subtree], end: Instant) -> Result<f64, Error> {
        let mut random = fastrand::Rng::with_seed(open.len() as u64);
        let mut order: Vec<_> = open.iter().collect();
        // The largest subtrees tend to be the shallowest, so they are never left out.
        order.sort_by_key(|subtree| subtree.included.len());
        let mut totals = vec![(0.0, 0.0); open.len()];
        for i in (0..open.len()).cycle() {
            totals[i] = (totals[i].0 + self.dive(order[i], &mut random, end)?, totals[i].1 + 1.0);
            if Instant::now() >= end {
                break;
            }
        }
        Ok(totals.iter().map(|(sum, dives)| sum / f64::max(*dives, 1.0)).sum::<f64>().min(1e300))
    }

    #[inline(always)]
    fn dive(
        &mut self,
        from: &Subtree,
        random: &mut fastrand::Rng,
        end: Instant,
    ) -> Result<f64, Error> {
        self.crew.refresh(&mut self.limits, &self.problem.goal);
        self.enter(from)?;
        let (mut nodes, mut weight) = (1.0, 1.0);
        while let Some(Branch { term, is_forced, .. }) = self.examine()? {
            let state = &self.node.state;
            // The share of subsets that hold any one column, were nothing pruned.
            let added = (state.high - state.rank).saturating_sub(ENUMERATED).max(1);
            let chance = if is_forced { 1.0 } else { (added as f64 / state.free as f64).min(0.5) };
            if random.f64() < chance {
                self.one_of.clear();
                weight /= chance;
                self.include(term)?;
            } else {
                weight /= 1.0 - chance;
                self.exclude(term, 100_000)?;
            }
            nodes += weight;
            if nodes > 1e18 || nodes > 1e15 && Instant::now() >= end {
                break;
            }
        }
        Ok(nodes)
    }
}
