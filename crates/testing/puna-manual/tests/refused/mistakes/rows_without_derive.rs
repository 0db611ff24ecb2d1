#[derive(Clone, Copy, puna::Value)]
struct Hit {
    x: f32,
}

fn main() {
    let _ = puna::HostSoa::from_rows(&[Hit { x: 1.0 }]);
}
