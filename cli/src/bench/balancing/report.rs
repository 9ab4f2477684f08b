//! The experiment's tables and its chart.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Context;
use plotters::prelude::*;

use super::case::{Case, Contender, description, name};
use super::trial::Outcome;
use super::workload::TASKS;
use crate::table::Table;

/// Told apart with the common kinds of colour blindness, in the order of `Contender`.
const COLOURS: [RGBColor; 9] = [
    RGBColor(0, 90, 181),
    RGBColor(86, 180, 233),
    RGBColor(213, 94, 0),
    RGBColor(230, 159, 0),
    RGBColor(204, 121, 167),
    RGBColor(0, 158, 115),
    RGBColor(136, 34, 85),
    RGBColor(153, 153, 153),
    RGBColor(0, 0, 0),
];

/// The mean of repeated runs, and their sample standard deviation.
struct Spread {
    mean: f64,
    deviation: Option<f64>,
}

impl Spread {
    fn of(runs: &[&Outcome], figure: impl Fn(&Outcome) -> f64) -> Self {
        let count = runs.len() as f64;
        let mean = runs.iter().map(|run| figure(run)).sum::<f64>() / count;
        let squares: f64 = runs.iter().map(|run| (figure(run) - mean).powi(2)).sum();
        Self { mean, deviation: (runs.len() > 1).then(|| (squares / (count - 1.0)).sqrt()) }
    }

    fn cells(&self, adaptive: Option<Self>) -> [String; 2] {
        let deviation = self.deviation.map(|deviation| format!(" ± {deviation:.0}")).unwrap_or_default();
        let ratio = adaptive.map_or("-".into(), |adaptive| format!("{:.2}", self.mean / adaptive.mean));
        [format!("{:.0}{deviation}", self.mean), ratio]
    }
}

fn grouped<'a, K: Ord>(
    outcomes: impl IntoIterator<Item = &'a Outcome>,
    key: impl Fn(&Outcome) -> K,
) -> BTreeMap<K, Vec<&'a Outcome>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for outcome in outcomes {
        groups.entry(key(outcome)).or_default().push(outcome);
    }
    groups
}

/// A titled table for each case, from the runs with this many instances.
pub fn tables(outcomes: &[Outcome], instances: usize) -> String {
    let full = outcomes.iter().filter(|outcome| outcome.trial.instances == instances);
    let cases = grouped(full, |outcome| outcome.trial.case).into_iter().map(|(case, runs)| {
        let strategies = grouped(runs, |outcome| outcome.trial.strategy);
        let mut table =
            Table::new(["STRATEGY", "MEAN ms", "× ADAPTIVE", "P99 ms", "× ADAPTIVE", "PUSHED BACK"]);
        for (strategy, runs) in &strategies {
            let cells = |figure: fn(&Outcome) -> f64| {
                let adaptive = strategies.get(&Contender::Adaptive).map(|runs| Spread::of(runs, figure));
                Spread::of(runs, figure).cells(adaptive)
            };
            let delays = [cells(|run| run.delay_ms.mean), cells(|run| run.delay_ms.p99)].concat();
            let moved = Spread::of(runs, |run| run.pushed_back as f64).mean / (instances * TASKS) as f64;
            table.row([name(strategy)].into_iter().chain(delays).chain([format!("{:.1}%", moved * 100.0)]));
        }
        format!("({}) {}\n{table}", name(&case), description(case))
    });
    cases.collect::<Vec<_>>().join("\n\n")
}

/// Draws mean delay against instance count for the bursts of case (d).
pub fn draw(outcomes: &[Outcome], path: &Path) -> anyhow::Result<()> {
    let bursts = outcomes.iter().filter(|outcome| outcome.trial.case == Case::D);
    let point = |(instances, runs): (usize, Vec<&Outcome>)| {
        (instances, Spread::of(&runs, |run| run.delay_ms.mean / 1e3).mean)
    };
    let lines: Vec<(_, Vec<_>)> = grouped(bursts, |outcome| outcome.trial.strategy)
        .into_iter()
        .map(|(strategy, runs)| {
            (strategy, grouped(runs, |run| run.trial.instances).into_iter().map(point).collect())
        })
        .collect();
    let points = || lines.iter().flat_map(|(_, points)| points.iter().copied());
    let counts = points().map(|(count, _)| count);
    let (fewest, most) = counts.clone().min().zip(counts.max()).context("there is nothing to draw")?;
    let longest = points().map(|(_, delay)| delay).fold(0.0, f64::max);

    let mut svg = String::new();
    {
        let canvas = SVGBackend::with_string(&mut svg, (760, 460)).into_drawing_area();
        canvas.fill(&WHITE)?;
        let mut chart = ChartBuilder::on(&canvas)
            .caption("A burst of instances on node speeds 4:2:1", ("sans-serif", 22))
            .margin(20)
            .x_label_area_size(45)
            .y_label_area_size(50)
            .build_cartesian_2d(fewest..most, 0.0..longest * 1.05)?;
        let text = ("sans-serif", 16);
        let mut mesh = chart.configure_mesh();
        mesh.x_desc("Instances")
            .y_desc("Mean delay (s)")
            .label_style(text)
            .x_labels(6)
            .max_light_lines(1)
            .draw()?;
        for (strategy, points) in lines {
            let style = COLOURS[strategy as usize].filled().stroke_width(2);
            chart
                .draw_series(LineSeries::new(points, style).point_size(3))?
                .label(name(&strategy))
                .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
        }
        let mut legend = chart.configure_series_labels();
        legend.position(SeriesLabelPosition::UpperLeft).label_font(text).background_style(WHITE).draw()?;
        canvas.present()?;
    }
    std::fs::write(path, svg).with_context(|| format!("can't write {}", path.display()))
}
