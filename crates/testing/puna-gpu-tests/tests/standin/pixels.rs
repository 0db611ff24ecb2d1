//! The `pixels` example's pipeline, whose lengths all stay on the device.

#[allow(dead_code, reason = "the example uses the rest")]
#[path = "../../../../puna/examples/pixels"]
mod example {
    pub mod detector;
    pub mod filter;
    pub mod plain;
    pub mod reconstruct;
    pub mod simulate;
    pub mod tracking;
    pub mod vertex;
}

use example::plain::Plain;
use example::simulate::Event;
use example::{detector, reconstruct};

use super::*;

#[test]
fn events_agree_with_plain_rust() {
    for_each_vendor(|platform| {
        let (device, calibrations) = (platform.device(0), detector::calibrations());
        let events = [Event::simulate(1, 3)?.pixels, Event::simulate(2, 4)?.pixels];
        reconstruct::configure(&device, &calibrations)?;
        let found = reconstruct::process(&device, events.iter(), 2)?;
        assert_eq!(found.len(), events.len());
        for (found, event) in found.iter().zip(&events) {
            let expected = Plain::default().reconstruct(&calibrations, event);
            assert!(found.tracks > 100 && found.agrees_with(&expected), "{found:?} {expected:?}");
        }
        Ok(())
    });
}
