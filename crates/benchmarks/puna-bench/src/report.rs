//! The table, and its JSON form.

use puna::Si;

use crate::measure::Measurement;
use crate::rows::Goal;

pub fn print_header() {
    println!(
        "{:<22}{:>7}{:>9}{:>8}{:>12}{:>12}{:>7}  against",
        "name", "ratio", "at most", "", "puna", "baseline", "rayon"
    );
}

pub fn print(goal: Goal, measurement: &Measurement, as_json: bool) {
    let Goal { name, at_most, against } = goal;
    let Measurement { ref device, unit, puna, baseline, ratio, rayon_ratio, copy_ratio } =
        *measurement;
    let is_met = at_most.map(|at_most| ratio <= at_most);
    if as_json {
        let object = serde_json::json!({
            "name": name,
            "device": device.to_string(),
            "ratio": ratio,
            "at_most": at_most,
            "met": is_met,
            "unit": unit,
            "puna": puna,
            "baseline": baseline,
            "against": against,
            "rayon_ratio": rayon_ratio,
            "copy_ratio": copy_ratio,
        });
        return println!("{object}");
    }
    let verdict = is_met.map_or("", |is_met| if is_met { "met" } else { "MISSED" });
    let at_most = at_most.map(|at_most| format!("{at_most:.2}")).unwrap_or_default();
    let (puna, baseline) = (Si::new(puna, unit), Si::new(baseline, unit));
    let rayon = rayon_ratio.map(|ratio| format!("{ratio:.2}")).unwrap_or_default();
    let copies = copy_ratio.map(|ratio| format!("; {ratio:.2} times a copy")).unwrap_or_default();
    println!(
        "{name:<22}{ratio:>7.3}{at_most:>9}{verdict:>8}{puna:>12.2}{baseline:>12.2}{rayon:>7}  {against}{copies}"
    );
}
