//! NumPy's arrays as the core's [`Data`], without a copy.

use ndarray::{ArrayView, Axis, Dimension, Ix1, Ix2};
use numpy::{Element, PyArray, PyArrayMethods, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::{Column, Data, Error};

/// An array that is aligned, and so can be viewed. Only a field of a packed record is not, and is
/// copied.
pub(crate) struct Array<'py, T, D>(Bound<'py, PyArray<T, D>>);

pub(crate) type Floats<'py> = Array<'py, f64, Ix1>;
/// A vector that is handed back.
pub(crate) type Out<'py, T> = Bound<'py, PyArray<T, Ix1>>;

pub(crate) fn indices(py: Python<'_>, values: impl IntoIterator<Item = usize>) -> Out<'_, i64> {
    PyArray::from_iter(py, values.into_iter().map(|value| value as i64))
}

impl<'py, T: Element, D: Dimension> FromPyObject<'_, 'py> for Array<'py, T, D> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let array = object.cast::<PyArray<T, D>>()?.to_owned();
        Ok(Self(if array.is_aligned() {
            array
        } else {
            array.call_method0("copy")?.cast_into()?
        }))
    }
}

impl<T: Element, D: Dimension> Array<'_, T, D> {
    pub fn view(&self) -> ArrayView<'_, T, D> {
        // SAFETY: the array is aligned, `self` keeps it alive, and this crate never borrows an
        // array mutably. The checked borrow would add only that last point, in time that is
        // quadratic in the number of columns that share a buffer.
        unsafe { self.0.as_array() }
    }
}

#[derive(FromPyObject)]
pub(crate) enum Vector<'py> {
    F64(Floats<'py>),
    F32(Array<'py, f32, Ix1>),
}

impl Vector<'_> {
    fn column(&self) -> Column<'_> {
        match self {
            Self::F64(array) => Column::F64(array.view()),
            Self::F32(array) => Column::F32(array.view()),
        }
    }
}

pub(crate) enum Matrix<'py> {
    F64(Array<'py, f64, Ix2>),
    F32(Array<'py, f32, Ix2>),
    Columns(Vec<Vector<'py>>),
}

impl<'py> FromPyObject<'_, 'py> for Matrix<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if object.is_instance_of::<PyArray<f32, Ix2>>() {
            object.extract().map(Self::F32)
        } else if object.is_instance_of::<numpy::PyUntypedArray>() {
            object.extract().map(Self::F64)
        } else {
            object.extract().map(Self::Columns)
        }
    }
}

impl Matrix<'_> {
    pub fn with<'a>(
        &'a self,
        y: &'a Vector,
        weights: Option<&'a Floats>,
    ) -> Result<Data<'a>, Error> {
        let columns = match self {
            Self::F64(array) => columns_of(array.view()).map(Column::F64).collect(),
            Self::F32(array) => columns_of(array.view()).map(Column::F32).collect(),
            Self::Columns(vectors) => vectors.iter().map(Vector::column).collect(),
        };
        Data::new(columns, y.column(), weights.map(Array::view))
    }
}

fn columns_of<T>(matrix: ArrayView<'_, T, Ix2>) -> impl Iterator<Item = ArrayView<'_, T, Ix1>> {
    (0..matrix.ncols()).map(move |j| matrix.index_axis_move(Axis(1), j))
}
