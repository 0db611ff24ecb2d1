use super::*;
use grid::{Boundary, Grid, SIDE};

#[test]
fn every_device_solves_the_tube_and_draws_the_blast() -> Result<()> {
    for device in puna::devices() {
        let (queue, folder) = (device.queue()?, tempfile::tempdir()?);
        let (picture, progress) = (folder.path().join("blast.png"), ProgressBar::hidden());
        shock_tube(&queue, 4, &progress)?;
        assert_eq!(progress.position(), PERCENT);
        burst(&queue, 2, &picture, &progress)?;

        let file = std::io::Cursor::new(std::fs::read(&picture)?);
        let (mut reader, mut pixels) = (png::Decoder::new(file).read_info()?, [0; 32 * 32 * 3]);
        assert_eq!(reader.next_frame(&mut pixels)?.width, 32);
        let red = |row: usize| pixels[(row * 32 + row) * 3];
        assert!(red(11) < 100 && red(0) == 255, "the gas should have moved to the near corner");
    }
    Ok(())
}

#[test]
fn the_star_pressure_is_the_known_one() {
    assert!((sod::star_pressure() - 0.30313).abs() < 5e-6);
}

#[test]
fn the_checks_notice_wrong_results() -> Result<()> {
    let (queue, grid) = (puna::default_device()?.queue()?, sod::grid(4));
    let mut patches = grid.upload(&queue, sod::start)?;
    let mut solver = Solver::new(&queue, AIR, grid, &mut patches)?;
    let early = solve("tube", &mut solver, 0.7 * sod::END, &ProgressBar::hidden())?;
    assert!(sod::check(&early).is_err());
    let mut tube = solve("tube", &mut solver, sod::END, &ProgressBar::hidden())?;
    sod::check(&tube)?;
    tube[7][0] = f64::NAN;
    assert!(sod::check(&tube).is_err());

    let before = [[1.0; 4]; 4];
    let with_densities = |densities: [f64; 4]| densities.map(|density| [density, 1.0, 1.0, 1.0]);
    blast::check(&before, &with_densities([1.5, 1.0, 1.0, 0.5]))?;
    assert!(blast::check(&before, &with_densities([1.5, 1.0, 1.0, 1.0])).is_err());
    assert!(blast::check(&before, &with_densities([1.0, 1.5, 0.5, 1.0])).is_err());
    Ok(())
}

/// A dye in a wind that blows straight down.
#[derive(Clone, Copy, puna::Value)]
struct Wind(f64);

#[puna::func]
impl Equations<1> for Wind {
    fn flux(self, dye: [f64; 1], axis: usize) -> [f64; 1] {
        [dye[0] * self.speed(dye, axis)]
    }

    fn speed(self, _: [f64; 1], axis: usize) -> f64 {
        if axis == 0 { self.0 } else { 0.0 }
    }

    fn mirrored(self, dye: [f64; 1], _: usize) -> [f64; 1] {
        dye
    }
}

#[test]
fn other_equations_go_round_a_periodic_grid() -> Result<()> {
    let queue = puna::default_device()?.queue()?;
    let grid = Grid { patches: [2, 1], boundaries: [Boundary::Periodic, Boundary::Open] };
    let mut patches = grid.upload(&queue, |[y, _]| [f64::from(y > 1.0)])?;
    let mut solver = Solver::new(&queue, Wind(2.0), grid, &mut patches)?;
    let dye = solve("dye", &mut solver, 0.5, &ProgressBar::hidden())?;
    let (upper, lower) = (dye[SIDE * SIDE / 2][0], dye[3 * SIDE * SIDE / 2][0]);
    assert!(upper > 0.999 && lower < 0.001, "the halves should have changed places");
    Ok(())
}
