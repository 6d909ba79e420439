//! The lenses of a file: what can be done with its model, the last result, and how often each action was taken.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::checks::{Checks, PREFIX};
use crate::document::Document;
use crate::index::{Context, Sort};
use crate::model::Model;
use crate::resolve::Lookup;
use crate::workspace::Workspace;

pub fn lenses(checks: &mut Checks, workspace: &Workspace, document: &Arc<Document>) -> Value {
    let Some(model) = Model::of(workspace, &document.path).filter(|_| workspace.settings.trusted) else {
        return json!([]);
    };
    checks.discover(model.clone());
    let state = &checks.models[&model];
    let command = |title: &str, name: &str| json!({"title": title, "command": format!("{PREFIX}{name}"), "arguments": [document.uri]});
    let label = |title: &str| json!({"title": title, "command": ""});
    let mut commands = if let Some(running) = &state.running {
        vec![command("Stop", "stop"), label(&running.progress)]
    } else if workspace.document(&model.config).is_none() {
        let names = Lookup { workspace, name: None }.find(document, 0, &Context::Spec);
        let has_behaviour = names.iter().any(|target| target.symbol().sort == Sort::Variable);
        Vec::from_iter(has_behaviour.then(|| command("Write a configuration", "writeConfig")))
    } else if state.is_resumable {
        let afresh = command("Discard the checkpoint and check", "check");
        vec![command("Resume", "resume"), afresh, command("Simulate", "simulate")]
    } else {
        vec![command("Check", "check"), command("Simulate", "simulate")]
    };
    commands.extend(state.outcome.iter().map(|outcome| label(&outcome.headline())));

    let header = document.text.range(&document.header());
    let mut lenses: Vec<_> =
        commands.iter().map(|command| json!({"range": header, "command": command})).collect();
    for outcome in checks.outcomes() {
        let config = outcome.model.config.file_name().unwrap_or_default().display();
        let suffix = if outcome.model == model { String::new() } else { format!(" ({config})") };
        let counts = outcome.counts(document).into_iter();
        lenses.extend(
            counts.map(|(range, title)| json!({"range": range, "command": label(&(title + &suffix))})),
        );
    }
    lenses.into()
}
