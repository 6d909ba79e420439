//! What the targets for the front end share.

use std::sync::Arc;

use trawl_model::{Input, Request, Snapshot};

/// Loads a module from memory, and looks up every place that comes back.
pub fn load(module: &[u8], config: &[u8]) {
    let name = trawl_syntax::next_module(&String::from_utf8_lossy(module), 0).map(|(_, name)| name.to_owned());
    let path = format!("{}.tla", name.unwrap_or_default());
    let inputs = [(&*path, module), ("model.cfg", config)];
    let files: Snapshot =
        inputs.into_iter().map(|(path, bytes)| Input { path: path.into(), bytes: bytes.to_vec() }).collect();
    let request = Request { config: Some("model.cfg".into()), files: Arc::new(files), ..Request::new(path) };
    let (sources, diagnostics, exprs) = match trawl_model::load(&request) {
        Ok(loaded) => (loaded.program.sources, loaded.warnings, loaded.program.exprs),
        Err(error) => (error.sources, error.diagnostics, Vec::new()),
    };
    for span in diagnostics.iter().filter_map(|found| found.span).chain(exprs.iter().map(|expr| expr.span)) {
        sources.locate(span);
        sources.text(span);
    }
}
