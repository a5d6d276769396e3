//! `forehedge._core.adp`.

mod cells;
mod draws;
mod network;
mod values;

use forehedge_adp::stepsize::Stepsize;
use forehedge_runtime::Error;
use numpy::PyArray1;
use pyo3::prelude::*;

use crate::calls::Outcome;

type Floats<'py> = Bound<'py, PyArray1<f64>>;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<cells::Cells>()?;
    module.add_class::<draws::Changes>()?;
    module.add_class::<network::Network>()?;
    module.add_class::<values::Values>()?;
    module.add_function(wrap_pyfunction!(draws::uniforms, module)?)?;
    module.add_function(wrap_pyfunction!(draws::path_seed, module)?)?;
    module.add_function(wrap_pyfunction!(draws::count_quantiles, module)?)?;
    module.add_function(wrap_pyfunction!(draws::normals, module)?)
}

fn stepsize((rule, setting): (String, f64)) -> Outcome<Stepsize> {
    Ok(match rule.as_str() {
        "Constant" => Stepsize::Constant(setting),
        "Harmonic" => Stepsize::Harmonic(setting),
        "Polynomial" => Stepsize::Polynomial(setting),
        "McClain" => Stepsize::McClain(setting),
        "Kesten" => Stepsize::Kesten(setting),
        "BAKF" => Stepsize::Bakf(setting),
        _ => return Err(Error::Input(format!("there is no stepsize rule {rule}")).into()),
    })
}
