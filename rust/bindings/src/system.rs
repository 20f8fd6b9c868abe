//! Lattices, systems and measurements.

use std::sync::Arc;

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArrayDyn};
use phaserust::{Layout, Model, Schedule, States, Symmetries, Term, Twist, Update};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::{threads, to_python};

type Sites<'py> = PyReadonlyArrayDyn<'py, u32>;
type Reals<'py> = PyReadonlyArray1<'py, f64>;

fn tuples<const N: usize>(sites: &Sites) -> PyResult<Vec<[u32; N]>> {
    Ok(sites.as_slice()?.as_chunks().0.to_vec())
}

fn lists(all: &[Sites]) -> PyResult<Vec<Vec<u32>>> {
    all.iter().map(|sites| Ok(sites.as_slice()?.to_vec())).collect()
}

/// A coupling, the power of each spin of a product, and the sites of all products.
type GivenTerm<'py> = (f64, Vec<u8>, Sites<'py>);

fn term((coupling, powers, sites): &GivenTerm) -> PyResult<Term> {
    Ok(Term::new(*coupling, powers.clone(), sites.as_slice()?.to_vec()))
}

/// A `phaserust.Update`.
#[derive(FromPyObject)]
pub struct Entry {
    name: String,
    steps: usize,
    skew: f64,
}

pub fn schedule(entries: &[Entry]) -> PyResult<Schedule> {
    entries
        .iter()
        .map(|entry| Ok((Update::named(&entry.name, entry.skew).map_err(to_python)?, entry.steps)))
        .collect()
}

pub fn updates(schedule: &Schedule) -> Vec<Update> {
    schedule.iter().map(|&(update, _)| update).collect()
}

#[pyclass(frozen, module = "phaserust._core")]
pub struct Lattice(Arc<phaserust::Lattice>);

#[pymethods]
impl Lattice {
    #[new]
    #[pyo3(signature = (sites, edges, colours = None))]
    fn new(sites: usize, edges: Sites, colours: Option<PyReadonlyArray1<u8>>) -> PyResult<Self> {
        let colours =
            colours.map(|colours| colours.as_slice().map(<[u8]>::to_vec)).transpose()?.unwrap_or_default();
        Ok(Self(
            phaserust::Lattice::from_edges(sites, tuples(&edges)?)
                .map_err(to_python)?
                .with_colours(colours)
                .into(),
        ))
    }

    fn winding_wall<'py>(
        &self,
        py: Python<'py>,
        crossings: PyReadonlyArray1<i64>,
        configurations: PyReadonlyArray1<u8>,
        threads: usize,
    ) -> PyResult<Bound<'py, PyArray1<bool>>> {
        let (crossings, configurations) = (crossings.as_slice()?, configurations.as_slice()?);
        let walls = threads::run(py, threads, None, |watch| {
            phaserust::winding_wall(&self.0, crossings, configurations, watch)
        })?;
        Ok(walls.into_pyarray(py))
    }
}

#[pyclass(frozen, module = "phaserust._core")]
pub struct System(pub Arc<phaserust::System>);

#[pymethods]
impl System {
    #[new]
    fn new(
        spins: (String, Vec<f32>),
        lattice: &Lattice,
        couplings: Reals,
        field: f64,
        terms: Vec<GivenTerm>,
        symmetries: (Vec<Sites>, Vec<Sites>, Vec<usize>),
    ) -> PyResult<Self> {
        let ((kind, states), (flips, permutations, periods)) = (spins, symmetries);
        let model = match kind.as_str() {
            "ising" => Model::Ising,
            "xy" => Model::Xy,
            "potts" => Model::Potts(states.len()),
            "clock" => Model::Clock(states.len()),
            "heisenberg" => Model::Heisenberg,
            "integer" => Model::Integer(States::new(&states).map_err(to_python)?),
            "fractional" => Model::Fractional(States::new(&states).map_err(to_python)?),
            _ => return Err(PyValueError::new_err(format!("there are no spins of the kind {kind:?}"))),
        };
        let terms = terms.iter().map(term).collect::<PyResult<_>>()?;
        let symmetries = Symmetries { flips: lists(&flips)?, permutations: lists(&permutations)?, periods };
        phaserust::System::with_terms(
            model,
            Arc::clone(&lattice.0),
            couplings.as_slice()?,
            field,
            terms,
            symmetries,
        )
        .map(Self)
        .map_err(to_python)
    }

    fn check(&self, entries: Vec<Entry>) -> PyResult<()> {
        schedule(&entries)?.iter().try_for_each(|(update, _)| update.check(&self.0)).map_err(to_python)
    }

    fn bundle_width(&self, chains: usize, entries: Vec<Entry>) -> PyResult<usize> {
        Ok(Layout::choose(&self.0, chains, &updates(&schedule(&entries)?)).width())
    }

    fn satisfying_signs<'py>(&self, py: Python<'py>) -> Option<Bound<'py, PyArray1<i8>>> {
        self.0.satisfying_signs().map(|signs| signs.into_pyarray(py))
    }
}

#[pyclass(frozen, module = "phaserust._core")]
pub struct Probe {
    pub system: Arc<phaserust::System>,
    pub probe: phaserust::Probe,
}

#[pymethods]
impl Probe {
    #[new]
    fn new(
        system: &System,
        groups: Vec<Sites>,
        modes: Vec<(String, Vec<f64>)>,
        twists: Vec<(Sites, Reals, Reals)>,
        plaquettes: Sites,
        correlations: Vec<(String, Sites)>,
        products: Vec<(String, GivenTerm)>,
    ) -> PyResult<Self> {
        let twist = |(pairs, stiffness, current): &(Sites, Reals, Reals)| {
            Ok(Twist {
                pairs: tuples(pairs)?,
                stiffness: stiffness.as_slice()?.to_vec(),
                current: current.as_slice()?.to_vec(),
            })
        };
        let probe = phaserust::Probe {
            groups: lists(&groups)?,
            modes,
            twists: twists.iter().map(twist).collect::<PyResult<_>>()?,
            plaquettes: tuples(&plaquettes)?,
            correlations: correlations
                .iter()
                .map(|(name, pairs)| Ok((name.clone(), tuples(pairs)?)))
                .collect::<PyResult<_>>()?,
            products: products
                .iter()
                .map(|(name, given)| Ok((name.clone(), term(given)?)))
                .collect::<PyResult<_>>()?,
        };
        probe.check(&system.0).map_err(to_python)?;
        Ok(Self { system: Arc::clone(&system.0), probe })
    }

    fn names(&self) -> Vec<String> {
        self.probe.names()
    }

    fn observe<'py>(
        &self,
        py: Python<'py>,
        configurations: PyReadonlyArray1<u8>,
        threads: usize,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let configurations = configurations.as_slice()?;
        Ok(threads::run(py, threads, None, |watch| self.probe.observe(&self.system, configurations, watch))?
            .into_pyarray(py))
    }
}

#[pyfunction]
pub fn vorticity<'py>(
    py: Python<'py>,
    angles: PyReadonlyArray1<f32>,
    shape: [usize; 2],
    turn: f32,
    threads: usize,
) -> PyResult<Bound<'py, PyArray1<i8>>> {
    let angles = angles.as_slice()?;
    let mut out = vec![0; angles.len()];
    threads::run(py, threads, None, |watch| phaserust::vorticity(angles, shape, turn, &mut out, watch))?;
    Ok(out.into_pyarray(py))
}
