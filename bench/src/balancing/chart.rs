//! The experiment's chart.

use std::path::Path;

use anyhow::Context;
use plotters::prelude::*;

use super::case::Case;
use super::run::Outcome;
use super::summary::{Spread, grouped};
use crate::measure::name;

/// Told apart with the common kinds of colour blindness, in the order of `Contender`.
const COLOURS: [RGBColor; 10] = [
    RGBColor(0, 90, 181),
    RGBColor(86, 180, 233),
    RGBColor(51, 34, 136),
    RGBColor(213, 94, 0),
    RGBColor(230, 159, 0),
    RGBColor(204, 121, 167),
    RGBColor(0, 158, 115),
    RGBColor(136, 34, 85),
    RGBColor(153, 153, 153),
    RGBColor(0, 0, 0),
];

/// Draws mean delay against instance count for the bursts of case (d).
pub fn draw(outcomes: &[Outcome], path: &Path) -> anyhow::Result<()> {
    let bursts = outcomes.iter().filter(|outcome| outcome.run.case == Case::D);
    let point = |(instances, runs): (usize, Vec<&Outcome>)| {
        (instances, Spread::of(&runs, |run| run.delay_ms.mean / 1e3).mean)
    };
    let line = |runs| Vec::from_iter(grouped(runs, |outcome| outcome.run.instances).into_iter().map(point));
    let by_strategy = grouped(bursts, |outcome| outcome.run.strategy);
    let lines = Vec::from_iter(by_strategy.into_iter().map(|(strategy, runs)| (strategy, line(runs))));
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
