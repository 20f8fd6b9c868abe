//! Every update, observable and force, on one thread. Throughput is in sites or coordinates.

use std::f32::consts::TAU;
use std::sync::Arc;
use std::time::Duration;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use phaserust::langevin::{DoubleWell, Dynamics, Force, Gaussian, Integrator, Potential, Rotors, Settings};
use phaserust::{
    Ensemble, Lattice, Model, Probe, Seed, System, Twist, Update, Watch, vorticity, winding_wall,
};

const SIDE: usize = 32;
const SITES: usize = SIDE * SIDE;
const CHAINS: usize = 512;

fn square(model: Model, side: usize) -> Arc<System> {
    System::new(model, Lattice::hypercubic(&[side, side]).unwrap().into(), &[1.0], 0.0).unwrap()
}

fn settled(system: &Arc<System>, temperature: f64, chains: usize) -> Ensemble {
    let (watch, updates) = (Watch::default(), [Update::Wolff, Update::Metropolis]);
    let mut ensemble =
        Ensemble::new(system, &vec![temperature; chains], &[None], &updates, Seed(1), &watch).unwrap();
    ensemble.advance(&updates.map(|update| (update, 1)), 100, &watch).unwrap();
    ensemble
}

fn updates(criterion: &mut Criterion) {
    let watch = Watch::default();
    let models = [
        (Model::Ising, 2.269),
        (Model::Xy, 0.893),
        (Model::Potts(3), 0.995),
        (Model::Clock(6), 0.9),
        (Model::Heisenberg, 0.7),
    ];
    for (model, temperature) in models {
        let (system, mut group) = (square(model, SIDE), criterion.benchmark_group(format!("{model:?}")));
        for chains in [1, CHAINS] {
            let mut ensemble = settled(&system, temperature, chains);
            for (name, update) in
                Update::all(0.9).into_iter().filter(|(_, update)| update.check(&system).is_ok())
            {
                ensemble.adapt(&[update], &watch).unwrap();
                group.throughput(Throughput::Elements((4 * chains * SITES) as u64));
                group.bench_function(format!("{name}/{chains}"), |bencher| {
                    bencher.iter(|| ensemble.advance(&[(update, 4)], 1, &watch).unwrap());
                });
            }
        }
    }
}

fn configurations(system: &Arc<System>, temperature: f64) -> Vec<f32> {
    let bytes = system.configuration_bytes();
    let mut spins = vec![0f32; CHAINS * bytes / 4];
    let rows = bytemuck::cast_slice_mut(&mut spins).chunks_mut(bytes).collect();
    settled(system, temperature, CHAINS).store(rows, false, &Watch::default()).unwrap();
    spins
}

fn observables(criterion: &mut Criterion) {
    let (watch, ising, xy) = (Watch::default(), square(Model::Ising, SIDE), square(Model::Xy, SIDE));
    let (spins, angles) = (configurations(&ising, 2.269), configurations(&xy, 0.893));
    let at = |site: usize, up: usize, right: usize| {
        ((site / SIDE + up) % SIDE * SIDE + (site + right) % SIDE) as u32
    };
    let pairs = |distance| (0..SITES).map(|site| [site as u32, at(site, 0, distance)]).collect::<Vec<_>>();
    let twist = Twist { pairs: pairs(1), stiffness: vec![1.0; SITES], current: vec![1.0; SITES] };
    let plaquettes = (0..SITES)
        .map(|site| [(0, 0), (0, 1), (1, 1), (1, 0)].map(|(up, right)| at(site, up, right)))
        .collect();
    let probes = [
        ("Ising energy and magnetisation", &ising, &spins, Probe::basic(&ising)),
        ("XY energy and magnetisation", &xy, &angles, Probe::basic(&xy)),
        ("helicity", &xy, &angles, Probe { twists: vec![twist], ..Probe::basic(&xy) }),
        ("vortex density", &xy, &angles, Probe { plaquettes, ..Probe::basic(&xy) }),
        (
            "correlations",
            &xy,
            &angles,
            Probe {
                correlations: [1, 2, 4, 8].map(|r| (format!("{r}"), pairs(r))).into(),
                ..Probe::basic(&xy)
            },
        ),
    ];
    let mut group = criterion.benchmark_group("observables");
    group.throughput(Throughput::Elements((CHAINS * SITES) as u64));
    for (name, system, values, probe) in probes {
        group.bench_function(name, |bencher| {
            bencher.iter(|| probe.observe(system, bytemuck::cast_slice(values), &watch).unwrap())
        });
    }
    let mut windings = vec![0; angles.len()];
    group.bench_function("vorticity", |bencher| {
        bencher.iter(|| vorticity(&angles, [SIDE, SIDE], TAU, &mut windings, &watch).unwrap())
    });
    let crossing = |&[from, to]: &[u32; 2]| {
        if to > from {
            0
        } else if ((from - to) as usize) < SIDE {
            1
        } else {
            1 << 15
        }
    };
    let crossings: Vec<i64> = ising.lattice().edges().iter().map(crossing).collect();
    group.bench_function("winding wall", |bencher| {
        bencher.iter(|| {
            winding_wall(ising.lattice(), &crossings, bytemuck::cast_slice(&spins), &watch).unwrap()
        });
    });
}

fn forces(criterion: &mut Criterion) {
    const RUNS: usize = 1000;
    let identity = (0..100).map(|entry| f64::from(entry % 11 == 0)).collect();
    let potentials: [(_, Arc<dyn Potential>); 3] = [
        ("double well", Arc::new(DoubleWell)),
        ("Gaussian", Arc::new(Gaussian::new(identity, vec![0.0; 10]).unwrap())),
        ("rotors", Arc::new(Rotors::new(&square(Model::Xy, 10)).unwrap())),
    ];
    for (title, potential) in potentials {
        let (watch, dimension, mut group) =
            (Watch::default(), potential.dimension(), criterion.benchmark_group(title));
        let methods = [
            ("MALA", Force::None, Integrator::Exact),
            ("duplicate", Force::Duplicate, Integrator::Exact),
            ("rotational", Force::Rotational((0..dimension).collect()), Integrator::Exact),
            ("exponential", Force::Exponential, Integrator::Exact),
            ("Euler", Force::None, Integrator::Euler),
            ("HMC", Force::None, Integrator::Hamiltonian(10)),
        ];
        for (name, force, integrator) in methods {
            let settings = Settings { temperature: 0.5, force, gamma: 1.0, step: 0.01, integrator };
            let mut energies = vec![0.0; RUNS * settings.replicas()];
            let mut positions = vec![0.0; energies.len() * dimension];
            // Not every force fits every potential.
            let Ok(mut dynamics) =
                Dynamics::new(Arc::clone(&potential), settings, &positions, Seed(1), &watch)
            else {
                continue;
            };
            group.throughput(Throughput::Elements(20 * positions.len() as u64));
            group.bench_function(name, |bencher| {
                bencher.iter(|| dynamics.record(20, &mut positions, &mut energies, &watch).unwrap())
            });
        }
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(200)).measurement_time(Duration::from_millis(600));
    targets = updates, observables, forces
}
criterion_main!(benches);
