//! The crate on its own, without Python, against closed forms.

use phaserust::{Ensemble, Lattice, Model, Probe, Seed, System, Update, Watch};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// The energy per site of an Ising ring, from its transfer matrix.
fn ring_energy(sites: usize, coupling: f64, temperature: f64) -> f64 {
    let bond = (coupling / temperature).tanh();
    -coupling * (bond + bond.powi(sites as i32 - 1)) / (1.0 + bond.powi(sites as i32))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_update_finds_the_energy_of_a_ring(sites in 3..10usize, coupling in -1.0..1.0, temperature in 1.2..4.0, seed: u64) {
        const CHAINS: usize = 2000;
        let (watch, system) = (Watch::default(), System::new(Model::Ising, Lattice::hypercubic(&[sites])?.into(), &[coupling], 0.0)?);
        for (name, update) in Update::all(0.9).into_iter().filter(|(_, update)| update.check(&system).is_ok()) {
            let mut chains = Ensemble::new(&system, &[temperature; CHAINS], &[None], &[update], Seed(seed), &watch)?;
            chains.advance(&[(update, 1)], 200, &watch)?;
            let probe = Probe::basic(&system);
            let columns = chains.measure(&probe, &watch)?;
            let [mean, square] = [probe.column("energy")?, probe.column("energy^2")?].map(|column| columns[column].iter().sum::<f64>() / CHAINS as f64);
            let error = ((square - mean * mean) / CHAINS as f64).sqrt();
            prop_assert!((mean - ring_energy(sites, coupling, temperature)).abs() <= 5.0 * error, "{name}: {mean} ± {error}");
        }
    }
}

#[test]
fn bad_input_is_an_error_and_not_a_panic() {
    assert!(Lattice::from_edges(2, vec![[0, 2]]).is_err());
    assert!(Lattice::from_edges(2, vec![[1, 1]]).is_err());
    let lattice = || Lattice::hypercubic(&[4, 4]).unwrap().into();
    assert!(System::new(Model::Potts(1), lattice(), &[1.0], 0.0).is_err());
    let system = System::new(Model::Ising, lattice(), &[1.0], 0.0).unwrap();
    assert!(
        Ensemble::new(&system, &[f64::NAN], &[None], &[Update::Wolff], Seed(0), &Watch::default()).is_err()
    );
}
