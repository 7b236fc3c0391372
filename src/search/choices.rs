//! Which terms are in, which are out, and in what order that was decided.

use super::problem::Problem;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Choice {
    Free,
    In,
    Out,
}

/// The decisions on the way from the root to a node.
pub struct Choices<'a> {
    problem: &'a Problem,
    of_term: Vec<Choice>,
    /// The decided terms, oldest first.
    trail: Vec<usize>,
    /// How many terms are in, the forced ones too.
    size: usize,
}

impl<'a> Choices<'a> {
    pub fn new(problem: &'a Problem) -> Self {
        let terms = &problem.terms;
        let mut of_term = vec![Choice::Out; terms.count()];
        terms.free().iter().for_each(|&term| of_term[term] = Choice::Free);
        terms.forced().iter().for_each(|&term| of_term[term] = Choice::In);
        Self { problem, of_term, trail: Vec::new(), size: terms.forced().len() }
    }

    #[inline(always)]
    pub fn of(&self, term: usize) -> Choice {
        self.of_term[term]
    }

    #[inline(always)]
    pub fn is_free(&self, term: usize) -> bool {
        self.of_term[term] == Choice::Free
    }

    #[inline(always)]
    pub fn size(&self) -> usize {
        self.size
    }

    #[inline(always)]
    pub fn trail(&self) -> &[usize] {
        &self.trail
    }

    /// How many terms are undecided.
    #[inline(always)]
    pub fn free_count(&self) -> usize {
        self.problem.terms.free().len() - self.trail.len()
    }

    /// The terms with this choice, in order.
    pub fn all(&self, choice: Choice) -> impl Iterator<Item = usize> + Clone {
        (0..self.of_term.len()).filter(move |&term| self.of_term[term] == choice)
    }

    /// The terms with this choice among the first `length` decisions.
    pub fn decided(&self, choice: Choice, length: usize) -> Vec<usize> {
        self.trail[..length].iter().copied().filter(|&term| self.of_term[term] == choice).collect()
    }

    /// The undecided terms that have this column.
    #[inline(always)]
    pub fn free_owners(&self, column: usize) -> impl Iterator<Item = usize> {
        self.problem.owners[column].iter().copied().filter(|&term| self.is_free(term))
    }

    /// Decides a term, and with it what it needs or what needs it.
    #[inline(always)]
    pub fn decide(&mut self, term: usize, choice: Choice) {
        let terms = &self.problem.terms;
        let implied = if choice == Choice::In { terms.needs(term) } else { terms.needed_by(term) };
        for &other in implied {
            self.set(other, choice);
        }
        self.set(term, choice);
    }

    #[inline(always)]
    fn set(&mut self, term: usize, choice: Choice) {
        if self.is_free(term) {
            self.of_term[term] = choice;
            self.size += usize::from(choice == Choice::In);
            self.trail.push(term);
        }
    }

    /// Takes back all but the first `length` decisions.
    #[inline(always)]
    pub fn rewind(&mut self, length: usize) {
        for &term in &self.trail[length..] {
            self.size -= usize::from(self.of_term[term] == Choice::In);
            self.of_term[term] = Choice::Free;
        }
        self.trail.truncate(length);
    }

    /// The earliest model of this size that could lie below the node.
    pub fn earliest(&self, size: usize) -> Vec<usize> {
        let added = self.all(Choice::Free).take(size - self.size);
        let mut model: Vec<_> = self.all(Choice::In).chain(added).collect();
        model.sort_unstable();
        model
    }
}
