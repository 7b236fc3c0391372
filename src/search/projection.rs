//! The free columns and the response with the included terms projected out, by Householder
//! reflections of the factor. This is what a frame is built from.

use super::choices::{Choice, Choices};
use super::meter::Meter;
use super::problem::Problem;
use crate::basis::{MIN_NOISE, dot};
use crate::{Basis, Error, Factor};

/// A column is tangled when its wobble exceeds this fraction of its distance from the others.
const TANGLE: f64 = 1e-3;

/// What the included columns leave of another.
pub struct Residual {
    /// Less some trailing zeros.
    pub entries: Vec<f64>,
    /// The squared length.
    pub square: f64,
    /// How far the rounding of reflections, here or in scoring a model, may have moved it.
    pub wobble: f64,
    /// The largest share in it of any column's own rounding.
    pub noise: f64,
}

impl Residual {
    /// From a column's coordinates in the basis; also writes its coefficients there.
    fn new(basis: &Basis, mut entries: Vec<f64>, coefficients: &mut [f64], error: f64) -> Self {
        basis.coefficients(&entries, coefficients);
        entries.drain(..basis.rank());
        let wobble = error * (1.0 + coefficients.iter().map(|c| c.abs()).sum::<f64>());
        let shares = coefficients.iter().zip(basis.columns());
        let noise = shares.map(|(c, &j)| c.abs() * basis.noise(j)).fold(0.0, f64::max);
        Self { square: dot(&entries, &entries), entries, wobble, noise }
    }

    pub fn dot(&self, other: &Self) -> f64 {
        dot(&self.entries, &other.entries)
    }
}

pub struct Projection<'a> {
    factor: &'a Factor,
    included: Basis<'a>,
    /// The free columns that add rank, in order.
    pub columns: Vec<usize>,
    pub residuals: Vec<Residual>,
    pub response: Residual,
}

/// The basis of the included and the free columns together.
pub struct Inverse<'a> {
    pub basis: Basis<'a>,
    /// For each free column, its place in the basis unless it is tangled.
    pub places: Vec<Option<usize>>,
}

impl<'a> Projection<'a> {
    /// `None` if the included terms are in no admissible model. Single columns that can add nothing
    /// are excluded on the way.
    pub fn new(
        problem: &Problem,
        factor: &'a Factor,
        choices: &mut Choices,
        meter: &mut Meter,
    ) -> Result<Option<Self>, Error> {
        let mut included = Basis::new(factor);
        for term in problem.terms.entering(choices.all(Choice::In)) {
            meter.spend(push_work(&included, factor))?;
            if included.push_term(&problem.terms, term) == 0 {
                return Ok(None);
            }
        }
        let columns = choices.all(Choice::Free).flat_map(|term| problem.terms.columns(term));
        let mut columns: Vec<_> = columns.copied().collect();
        columns.sort_unstable();
        columns.dedup();

        let error = (problem.max_rank + 4) as f64 * f64::EPSILON;
        let mut coefficients = vec![0.0; included.rank()];
        let mut free = Vec::with_capacity(columns.len());
        for column in columns {
            meter.spend(push_work(&included, factor))?;
            let mut entries = Vec::with_capacity(factor.height);
            included.transform(column, &mut entries);
            let mut residual = Residual::new(&included, entries, &mut coefficients, error);
            residual.noise = residual.noise.max(included.noise(column));
            if included.admits(column, &coefficients, residual.square.sqrt()) {
                free.push((column, residual));
            } else if problem.size_is_rank {
                choices.decide(problem.owners[column][0], Choice::Out);
            }
        }
        // Excluding a term has also excluded those that need it.
        free.retain(|&(column, _)| choices.free_owners(column).next().is_some());
        let (columns, residuals) = free.into_iter().unzip();
        let response = included.response().to_vec();
        let response = Residual::new(&included, response, &mut coefficients, error);
        Ok(Some(Self { factor, included, columns, residuals, response }))
    }

    /// The rank of the included terms.
    pub fn rank(&self) -> usize {
        self.included.rank()
    }

    /// How many more independent columns the rows allow.
    pub fn room(&self) -> usize {
        self.factor.max_rank() - self.rank()
    }

    /// Tangled columns go into the basis first and are never dropped from it, which can only lower
    /// a bound. `None` if they cannot be told from the rest.
    pub fn invert(&self, meter: &mut Meter) -> Result<Option<Inverse<'a>>, Error> {
        let mut tangled = vec![false; self.columns.len()];
        for _attempt in 0..3 {
            let mut basis = self.included.clone().ignoring_input_rounding();
            let (mut places, mut dependent) = (vec![None; tangled.len()], Vec::new());
            let mut order: Vec<_> = (0..tangled.len()).collect();
            order.sort_by_key(|&slot| !tangled[slot]);
            for slot in order {
                meter.spend(push_work(&basis, self.factor))?;
                match (basis.push(self.columns[slot]), tangled[slot]) {
                    (true, false) => places[slot] = Some(basis.rank() - 1),
                    (false, false) => dependent.push(slot),
                    (_, true) => {}
                }
            }
            if dependent.is_empty() {
                for (place, residual) in places.iter_mut().zip(&self.residuals) {
                    let rounding = (residual.wobble / TANGLE).max(2.0 * residual.noise);
                    place.take_if(|place| basis.inflation()[*place] * rounding.powi(2) > 1.0);
                }
                let is_knotted = |slot: &usize| {
                    let square = self.residuals[*slot].square;
                    places[*slot].is_some_and(|place| basis.inflation()[place] * square > 1e6)
                };
                let knotted: Vec<_> = (0..places.len()).filter(is_knotted).collect();
                if knotted.len() <= 8 {
                    knotted.into_iter().for_each(|slot| places[slot] = None);
                }
                return Ok(Some(Inverse { basis, places }));
            }
            let (mut coordinates, mut coefficients) = (Vec::new(), vec![0.0; basis.rank()]);
            for slot in dependent {
                meter.spend(push_work(&basis, self.factor))?;
                basis.transform(self.columns[slot], &mut coordinates);
                basis.coefficients(&coordinates, &mut coefficients);
                let share =
                    |place: usize| coefficients[place].abs() / basis.inflation()[place].sqrt();
                let rounding = coefficients.iter().map(|c| c.abs()).sum::<f64>() * MIN_NOISE / 16.0;
                for (tangled, place) in tangled.iter_mut().zip(&places) {
                    *tangled |= place.is_some_and(|place| share(place) > rounding);
                }
                tangled[slot] = true;
            }
        }
        Ok(None)
    }
}

/// The work of adding a column to a basis.
fn push_work(basis: &Basis, factor: &Factor) -> usize {
    100 + basis.rank() * (12 + factor.height / 8)
}
