//! Counts work, so that the search can weigh a preparation against what it is likely to save.

use crate::{Error, Stop};

/// A unit of work is about a nanosecond. Counting, unlike timing, gives the same search each run.
pub struct Meter<'a> {
    pub work: usize,
    stop: &'a Stop,
}

impl<'a> Meter<'a> {
    pub fn new(stop: &'a Stop) -> Self {
        Self { work: 0, stop }
    }

    /// Counts a step of a long computation, which ends here if it has been asked to.
    #[inline(always)]
    pub fn spend(&mut self, work: usize) -> Result<(), Error> {
        self.work += work;
        self.stop.check()
    }
}
