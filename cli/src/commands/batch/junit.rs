//! A suite's results as JUnit XML.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};
use serde_json::Value;

use crate::show::{batch, inert};

/// XML 1.0 has no way to write most control characters, U+FFFE or U+FFFF.
fn writable(text: &str) -> String {
    inert(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

/// A model with another verdict is a failure. One with no verdict is an error, so that it cannot look green.
fn fault(run: &Value) -> Option<&'static str> {
    let is_error = run["verdict"] == "error" || run["verdict"] == "stopped";
    (run["as_expected"] != true).then_some(if is_error { "error" } else { "failure" })
}

pub fn write(path: &Path, suite: &Value) -> io::Result<()> {
    let seconds = |run: &Value| run["seconds"].as_f64().unwrap_or_default();
    let count = |tag| batch::runs(suite).filter(|run| fault(run) == Some(tag)).count().to_string();
    let totals = [
        ("name", "trawl".to_owned()),
        ("tests", batch::runs(suite).count().to_string()),
        ("failures", count("failure")),
        ("errors", count("error")),
        ("time", format!("{:.3}", batch::runs(suite).map(seconds).sum::<f64>())),
    ];
    let totals = || totals.iter().map(|(key, value)| (*key, value.as_str()));
    let case = |xml: &mut Writer<_>, run: &Value| {
        let (name, time) = (writable(batch::name(run)), format!("{:.3}", seconds(run)));
        let attributes = [("name", name.as_str()), ("classname", "trawl"), ("time", &time)];
        xml.create_element("testcase").with_attributes(attributes).write_inner_content(|xml| {
            let (outcome, expected) = (batch::outcome(run), run["expected"].as_str().unwrap_or_default());
            if let Some(tag) = fault(run) {
                let message = writable(&format!(
                    "expected {expected}, but the result is {outcome} with {} states",
                    run["distinct"]
                ));
                let attributes =
                    [("message", message.as_str()), ("type", run["verdict"].as_str().unwrap_or_default())];
                let finding = writable(run["finding"].as_str().unwrap_or_default());
                xml.create_element(tag)
                    .with_attributes(attributes)
                    .write_text_content(BytesText::new(&finding))?;
            }
            let note =
                if run["unchanged"] == true { ", from an earlier run of the unchanged model" } else { "" };
            let output = writable(&format!(
                "{outcome}, {} distinct states, depth {}{note}",
                run["distinct"], run["depth"]
            ));
            xml.create_element("system-out").write_text_content(BytesText::new(&output)).map(drop)
        })?;
        Ok(())
    };
    let mut xml = Writer::new_with_indent(BufWriter::new(File::create(path)?), ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element("testsuites").with_attributes(totals()).write_inner_content(|xml| {
        let cases = |xml: &mut Writer<_>| batch::runs(suite).try_for_each(|run| case(xml, run));
        xml.create_element("testsuite").with_attributes(totals()).write_inner_content(cases).map(drop)
    })?;
    xml.into_inner().flush()
}
