//! `forehedge._core`: converts arguments, releases the GIL, and calls the engines.
//!
//! Each area is a submodule, whose type stub is `python/forehedge/_core/AREA.pyi`.

mod adp;
mod arrays;
mod assignment;
mod calls;
mod inference;
mod online;
mod runtime;
mod tables;

use pyo3::prelude::*;

#[pymodule]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    add_area(module, "adp", adp::register)?;
    add_area(module, "assignment", assignment::register)?;
    add_area(module, "inference", inference::register)?;
    add_area(module, "online", online::register)?;
    add_area(module, "runtime", runtime::register)?;
    add_area(module, "tables", tables::register)?;
    Ok(())
}

fn add_area(
    parent: &Bound<'_, PyModule>,
    name: &str,
    register: fn(&Bound<'_, PyModule>) -> PyResult<()>,
) -> PyResult<()> {
    let full_name = format!("forehedge._core.{name}");
    let area = PyModule::new(parent.py(), &full_name)?;
    register(&area)?;
    parent.add(name, &area)?;
    // `import` only finds an extension's submodules if they are already listed here.
    parent.py().import("sys")?.getattr("modules")?.set_item(full_name, area)
}
