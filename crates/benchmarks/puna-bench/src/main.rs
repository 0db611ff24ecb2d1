//! Times puna, through its safe public API, against the code that people would otherwise write.
//!
//! `cargo xtask bench [FILTER] [--json] [--chart OUT.svg]`

mod baseline;
mod chart;
mod measure;
mod report;
mod rows;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use crate::measure::{Bench, Skip};

/// Times puna against hand-written C, OpenCL and CUDA. A missed target is reported, and only a wrong
/// result or an error fails the run.
#[derive(Debug, Parser)]
#[command(version)]
struct Arguments {
    /// Run the row of this name, or else those whose names contain it.
    filter: Option<String>,
    /// Print one JSON object a line instead of a table.
    #[arg(long)]
    json: bool,
    /// Draw the ratios as an SVG file.
    #[arg(long, value_name = "OUT.svg")]
    chart: Option<PathBuf>,
    /// Check the results at small sizes. The times mean nothing then.
    #[arg(long)]
    smoke: bool,
    /// How the `start` rows run this program.
    #[arg(long, hide = true, value_name = "DEVICE")]
    launch_once: Option<String>,
}

fn main() -> anyhow::Result<ExitCode> {
    let arguments = Arguments::parse();
    if let Some(device) = &arguments.launch_once {
        return rows::start::launch_once(device).map(|()| ExitCode::SUCCESS);
    }
    let bench = Bench { is_smoke: arguments.smoke };
    let (mut results, mut failed) = (Vec::new(), 0);
    let rows = rows::matching(arguments.filter.as_deref().unwrap_or_default())?;
    if !arguments.json {
        report::print_header();
    }
    for row in rows {
        match (row.run)(&bench) {
            Ok(measurement) => {
                let goal = row.goal_here(&bench);
                report::print(goal, &measurement, arguments.json);
                results.push((goal, measurement));
            }
            Err(error) => match error.downcast_ref::<Skip>() {
                Some(reason) => eprintln!("{} skipped: {reason}", row.goal.name),
                None => {
                    eprintln!("{} FAILED: {error:#}", row.goal.name);
                    failed += 1;
                }
            },
        }
    }
    if let Some((goal, mean)) = rows::everyday_mean(&results) {
        report::print(goal, &mean, arguments.json);
        results.push((goal, mean));
    }
    if let Some(path) = &arguments.chart {
        chart::draw(path, &results)?;
    }
    Ok(if failed == 0 && !results.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
