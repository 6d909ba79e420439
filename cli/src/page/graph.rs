//! A small state graph as SVG. Nodes show numbers, and the page shows a node's state on a click.

use std::collections::BTreeMap;

use layout::backends::svg::SVGWriter;
use layout::core::base::Orientation;
use layout::core::color::Color;
use layout::core::geometry::Point;
use layout::core::style::StyleAttr;
use layout::std_shapes::shapes::{Arrow, Element, ShapeKind};
use layout::topo::layout::VisualGraph;
use trawl_checker::{Graph, Report};

/// The time that a layout takes grows quickly with these.
const MOST_EDGES: usize = 200;

pub fn draw(graph: &Graph, report: &Report) -> Option<String> {
    let mut edges = BTreeMap::<_, Vec<&str>>::new();
    for (from, to, action) in graph.edges.iter().filter(|(from, to, _)| from != to) {
        edges.entry((*from, *to)).or_default().push(action);
    }
    if graph.states.is_empty() || edges.len() > MOST_EDGES {
        return None;
    }
    let traced: Vec<_> = (0..).map_while(|step| report.variables_at(step)).collect();
    let mut drawing = VisualGraph::new(Orientation::TopToBottom);
    let nodes = graph.states.iter().enumerate().map(|(at, state)| {
        let fill = Color::new(if traced.contains(state) { 0xffd9_d4ff } else { 0xeef3_faff });
        let look = StyleAttr::new(
            Color::new(0x3344_55ff),
            if at < graph.initial { 3 } else { 1 },
            Some(fill),
            6,
            14,
        );
        let (shape, size) = (ShapeKind::new_box(&(at + 1).to_string()), Point::new(40.0, 28.0));
        let properties = format!(r#"class="node" data-state="{at}""#);
        drawing.add_node(Element::create_with_properties(
            shape,
            look,
            Orientation::TopToBottom,
            size,
            properties,
        ))
    });
    let nodes: Vec<_> = nodes.collect();
    for ((from, to), actions) in edges {
        let look = StyleAttr::new(Color::new(0x6677_88ff), 1, None, 0, 12);
        drawing.add_edge(Arrow { look, ..Arrow::simple(&actions.join(", ")) }, nodes[from], nodes[to]);
    }
    let mut svg = SVGWriter::new();
    drawing.do_it(false, false, false, &mut svg);
    let svg = svg.finalize();
    Some(svg[svg.find("<svg")?..].to_owned())
}
