//! The ratios as a bar chart.

use std::path::Path;

use anyhow::Context;
use plotters::prelude::*;

use crate::measure::Measurement;
use crate::rows::Goal;

const PUNA: RGBColor = RGBColor(31, 119, 180);
const RAYON: RGBColor = RGBColor(190, 190, 190);
/// Longer bars are cut off here, and their labels give the figure.
const WIDEST: f64 = 2.0;

pub fn draw(path: &Path, results: &[(Goal, Measurement)]) -> anyhow::Result<()> {
    let rows = results.len();
    let area = SVGBackend::new(path, (760, 90 + 26 * rows as u32)).into_drawing_area();
    area.fill(&WHITE)?;
    let mut chart =
        (ChartBuilder::on(&area).margin(12).x_label_area_size(44).y_label_area_size(170))
            .caption(
                "puna (blue) and rayon (grey) over the baseline; shorter is better",
                ("sans-serif", 18),
            )
            .build_cartesian_2d(0.0..WIDEST + 0.2, 0.0..rows as f64)?;
    (chart.configure_mesh().disable_y_mesh().y_labels(0).max_light_lines(0))
        .label_style(("sans-serif", 14))
        .x_desc("ratio; a red mark is the target")
        .draw()?;

    for (place, (goal, measurement)) in results.iter().enumerate() {
        let top = (rows - place) as f64;
        let bars = match measurement.rayon_ratio {
            Some(rayon) => vec![(measurement.ratio, PUNA, 0.1, 0.55), (rayon, RAYON, 0.55, 0.9)],
            None => vec![(measurement.ratio, PUNA, 0.15, 0.85)],
        };
        for (ratio, colour, from, to) in bars {
            let (end, font) = (ratio.min(WIDEST), ("sans-serif", 12));
            chart.draw_series([Rectangle::new(
                [(0.0, top - from), (end, top - to)],
                colour.filled(),
            )])?;
            chart.draw_series([Text::new(
                format!("{ratio:.2}"),
                (end + 0.01, top - from),
                font,
            )])?;
        }
        if let Some(at_most) = goal.at_most.filter(|&at_most| at_most <= WIDEST) {
            let mark = [(at_most, top - 0.05), (at_most, top - 0.95)];
            chart.draw_series([PathElement::new(mark, RED.stroke_width(2))])?;
        }
        let (_, y) = chart.backend_coord(&(0.0, top - 0.25));
        area.draw(&Text::new(goal.name, (12, y), ("sans-serif", 15)))?;
    }
    chart.draw_series([PathElement::new([(1.0, 0.0), (1.0, rows as f64)], BLACK)])?;
    area.present().with_context(|| format!("cannot write {}", path.display()))
}
