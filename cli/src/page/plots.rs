//! A run's figures as SVG plots.

use plotters::prelude::*;
use trawl_checker::{Figures, Sample};

const BLUE: RGBColor = RGBColor(0x1d, 0x5f, 0xb8);

pub fn all(figures: &Figures) -> Vec<String> {
    let over_time = |value: fn(&Sample) -> u64| -> Vec<_> {
        [(0.0, 0)].into_iter().chain(figures.history.iter().map(|at| (at.seconds, value(at)))).collect()
    };
    let levels = figures.levels_per_width.max(1);
    let widths = figures
        .widths
        .iter()
        .zip(0..)
        .map(|(states, at): (_, u64)| ((at * levels + 1) as f64, states / levels));
    let plots = match figures.walks {
        0 => vec![
            ("Distinct states", "seconds", over_time(|at| at.distinct)),
            ("Queue", "seconds", over_time(|at| at.queued)),
            ("States in each level", "level", widths.collect()),
        ],
        _ => vec![("States generated", "seconds", over_time(|at| at.generated))],
    };
    plots.into_iter().filter_map(|(title, across, points)| plot(title, across, points)).collect()
}

fn short(number: u64) -> String {
    let units = [(1e9, "G"), (1e6, "M"), (1e3, "k")];
    let (size, unit) = units.into_iter().find(|(size, _)| number as f64 >= *size).unwrap_or((1.0, ""));
    format!("{}{unit}", (100.0 * number as f64 / size).round() / 100.0)
}

/// `None` unless there are two points to join.
fn plot(title: &str, across: &str, points: Vec<(f64, u64)>) -> Option<String> {
    let [(first, _), .., (last, _)] = points[..] else { return None };
    let (top, mut svg) = (points.iter().map(|point| point.1).max()?.max(1), String::new());
    let area = SVGBackend::with_string(&mut svg, (360, 230)).into_drawing_area();
    let mut chart = ChartBuilder::on(&area)
        .caption(title, ("sans-serif", 17))
        .margin(12)
        .x_label_area_size(36)
        .y_label_area_size(44)
        .build_cartesian_2d(first..last.max(first + 1e-3), 0..top + top.div_ceil(20))
        .ok()?;
    chart
        .configure_mesh()
        .max_light_lines(1)
        .x_labels(5)
        .y_labels(5)
        .x_desc(across)
        .x_label_formatter(&|number| match across {
            "level" if number.fract() != 0.0 => String::new(),
            _ => format!("{}", (number * 1e4).round() / 1e4),
        })
        .y_label_formatter(&|number| short(*number))
        .label_style(("sans-serif", 14))
        .draw()
        .ok()?;
    chart.draw_series(LineSeries::new(points, BLUE.stroke_width(2))).ok()?;
    area.present().ok()?;
    drop(chart);
    drop(area);
    Some(svg)
}
