//! The `euler` example's solver, with its batch and its two queues.

#[allow(dead_code, reason = "the example uses the rest")]
#[path = "../../../../puna/examples/euler"]
mod example {
    pub mod equations;
    pub mod grid;
    pub mod kernels;
    pub mod sod;
    pub mod solver;
}

use example::equations::AIR;
use example::sod;
use example::solver::Solver;

use super::*;

fn shock_tube(device: &Device) -> Result<Vec<[f64; 4]>> {
    let (queue, grid) = (device.queue()?, sod::grid(4));
    let mut patches = grid.upload(&queue, sod::start)?;
    let mut solver = Solver::new(&queue, AIR, grid, &mut patches)?;
    // It needs 46.
    (0..48).try_for_each(|_| solver.step(sod::END))?;
    assert_eq!(solver.clock()?.time, sod::END);
    solver.download()
}

#[test]
fn the_shock_tube_has_the_same_bits_as_on_the_cpu() {
    for_each_vendor(|platform| {
        let cells = shock_tube(&platform.device(0))?;
        sod::check(&cells).unwrap();
        assert!(cells == shock_tube(&puna::find_device("host")?)?);
        Ok(())
    });
}
